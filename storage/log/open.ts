import { existsSync } from 'node:fs'
import { dataFolder } from '../../runtime/data-folder.ts'
import type { Logger } from '../../runtime/logger.ts'
import type { Settings } from '../../runtime/settings.ts'
import type { EventLog } from './event-log.ts'

const openEmbedded = async (folder: string) => (await import('./embedded.ts')).openEmbeddedLog(folder)

/** Opens the log that the settings name. It does not wait for Kafka, which may be down. */
export async function openEventLog(settings: Settings, logger: Logger): Promise<EventLog> {
  const folder = dataFolder(settings).log
  if (!settings.kafkaBrokers) return openEmbedded(folder)
  const { KafkaLog } = await import('./kafka/log.ts')
  const old = existsSync(folder) ? await openEmbedded(folder) : undefined
  return new KafkaLog(settings, logger, old)
}
