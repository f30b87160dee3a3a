// What the tests of the log, the archive and the consumers share.
import pino from 'pino'
import { readSettings } from '../../../runtime/settings.ts'
import { Batcher } from '../../../schemas/batch.ts'
import { openEventLog } from '../../../storage/log/open.ts'
import { customEvent } from '../../support/events.ts'
import { scratchFolder } from '../../support/folders.ts'

/** Events as the collector would append them. */
export function batchesOf(events, received = Date.now()) {
  const batcher = new Batcher()
  for (const event of events) batcher.add(event)
  return batcher.takeAll().map((batch) => ({ ...batch, received, hasParts: true }))
}

export { eventually } from '../../support/server.ts'

/** A logger whose messages can be read back from its `lines`. */
export function recordingLogger() {
  const lines = []
  return Object.assign(pino({}, { write: (line) => lines.push(JSON.parse(line).msg) }), { lines })
}

/** Opens a log on a new data folder, or on the one in `env`. */
export async function openLog(env = {}) {
  const settings = readSettings({ REVTAP_DATA_DIR: scratchFolder(), ...env })
  const logger = recordingLogger()
  return { settings, logger, log: await openEventLog(settings, logger) }
}

/** Starts `runArchiveConsumer` or `runWarehouseConsumer`, and returns what stops it. */
export function startConsumer(run, parts) {
  const stopping = new AbortController()
  const running = run({ ...parts, signal: stopping.signal })
  return async () => {
    stopping.abort()
    await running
  }
}

/** One batch of custom events with these ids. */
export const customs = (ids, received = Date.now()) =>
  batchesOf(
    [...ids].map((id) => customEvent(id)),
    received,
  )
