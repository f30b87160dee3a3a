import { dataFolder } from '../../runtime/data-folder.ts'
import type { Logger } from '../../runtime/logger.ts'
import type { Settings } from '../../runtime/settings.ts'
import type { EventLog } from './event-log.ts'

export async function openEventLog(settings: Settings, logger: Logger): Promise<EventLog> {
  const { openEmbeddedLog } = await import('./embedded.ts')
  logger.debug('the log is embedded')
  return openEmbeddedLog(dataFolder(settings).log)
}
