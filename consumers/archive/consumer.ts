import cron from 'node-cron'
import type { Settings } from '../../runtime/settings.ts'
import { ManifestWriter } from '../../storage/archive/manifest.ts'
import type { ObjectStore } from '../../storage/archive/object-store.ts'
import { consume, type ConsumerParts } from '../loop.ts'
import { ArchiveSink } from './sink.ts'

/** Writes the log's events to the archive until `signal` aborts, and then seals what is open. */
export async function runArchiveConsumer(
  parts: ConsumerParts & { store: ObjectStore; settings: Pick<Settings, 'archiveFileBytes'> },
): Promise<void> {
  const fileBytes = parts.settings.archiveFileBytes
  const limits = { fileBytes, memoryBytes: Math.max(3 * fileBytes, 16e6) }
  const manifests = new ManifestWriter(parts.store, () => parts.log.checkpoints('archive'))
  const sink = new ArchiveSink(parts.store, parts.logger, limits, manifests)
  // It runs each minute, since a late record can open a file for a past hour at any time. It runs five seconds
  // into the minute, so that the last records of an hour have arrived.
  const task = cron.schedule('5 * * * * *', () => sink.sweep(), {
    timezone: 'UTC',
    suppressMissedWarning: true,
  })
  task.on('execution:missed', () => sink.sweep()) // node-cron drops a tick that is late
  try {
    await consume('archive', sink, parts)
  } finally {
    await task.destroy()
  }
}
