import { UsageError } from '../../runtime/errors.ts'
import type { TokenFile } from '../../runtime/tokens.ts'
import { unlessCold } from '../archive/cold.ts'
import { listArchive } from '../archive/names.ts'
import type { ObjectStore } from '../archive/object-store.ts'
import { findMissing } from '../archive/verify.ts'
import type { Checkpoint } from '../log/event-log.ts'
import type { BackupStore } from './backup-store.ts'
import { copyArchive, listSizes } from './copy.ts'
import { acceptGaps } from './gaps.ts'

/** Every event that was accepted by `time` is in the archive, which then reached these checkpoints. */
export interface Flush {
  time: number
  checkpoints: Checkpoint[]
}

interface BackupOptions {
  archive: ObjectStore
  tokens: TokenFile
  target: BackupStore
  /** Undefined if the flush failed. What is sealed is copied all the same. */
  flush: Flush | undefined
  acceptsGaps?: boolean
  onNotice: (line: string) => void
}

export async function backUp({ archive, tokens, target, flush, acceptsGaps, onNotice }: BackupOptions) {
  // A server that was started on an empty folder after a loss must not replace the snapshot that a restore needs.
  const ours = await listSizes(archive)
  const theirs = (await listArchive(target.archive)).files
  if (theirs.length > 0 && !theirs.some(({ key }) => ours.has(key))) {
    throw new UsageError(
      `${target.archive.location} shares no file with ${archive.location}, so it is the backup of another server: ` +
        'restore from it, or back up to another place',
    )
  }
  const newest = await unlessCold(target.newestSnapshot(onNotice))
  const previous = newest === 'cold' ? undefined : newest
  const copied = await copyArchive(archive, target.archive, onNotice)
  const missing = await findMissing(target.archive, flush?.checkpoints ?? [])
  const { faults, acceptedGaps } = acceptGaps(
    [...copied.faults, ...missing.faults],
    acceptsGaps ? 'all' : (previous?.acceptedGaps ?? []),
  )
  const { wholeUntil, checkpoints } =
    flush && faults.length === 0
      ? { wholeUntil: flush.time, checkpoints: flush.checkpoints }
      : (previous ?? { wholeUntil: 0, checkpoints: [] })
  await target.addSnapshot({ wholeUntil, checkpoints, acceptedGaps, tokens: await tokens.backUp() })
  return { ...copied, faults, acceptedGaps, wholeUntil }
}
