import { UsageError } from '../../runtime/errors.ts'
import type { Eraser } from '../../schemas/erasure/eraser.ts'
import { keepErasures } from '../archive/kept-erasures.ts'
import { type ArchiveFile, listArchive } from '../archive/names.ts'
import type { ObjectStore } from '../archive/object-store.ts'
import { erasureFault, verifyArchive } from '../archive/verify.ts'
import { eraseArchive, forHolders, listErasable } from '../erase/files.ts'
import { type Checkpoint, partitionName } from '../log/event-log.ts'
import type { Flush } from './backup.ts'
import { copyArchive } from './copy.ts'
import { acceptGaps } from './gaps.ts'
import { startReceipt } from './receipt.ts'

interface MoveOptions {
  from: ObjectStore
  to: ObjectStore
  /** Has the servers seal a new file in every partition. Gives undefined if none is running. */
  flush: () => Promise<Flush | undefined>
  acceptsGaps?: boolean
  onNotice: (line: string) => void
}

/** Copies, erases and verifies. `isFinal` says that every partition was being written to the new place before the copy began. */
export async function moveArchive({ from, to, flush, acceptsGaps, onNotice }: MoveOptions) {
  await to.check()
  const checkpoints = (await flush())?.checkpoints ?? []
  const [oldFiles, newFiles] = [(await listArchive(from)).files, (await listArchive(to)).files]
  if (oldFiles.length === 0) {
    throw new UsageError(`${from.location} holds no archive files: name the old archive with --from`)
  }
  const isWrittenToNew = (checkpoint: Checkpoint) =>
    reaches(newFiles, checkpoint) && !reaches(oldFiles, checkpoint)
  const isFinal = checkpoints.length > 0 && checkpoints.every(isWrittenToNew)

  const copied = await copyArchive(from, to, onNotice)
  // An earlier copy may have brought files that were erased since, in the old place alone.
  await keepErasures(to, copied.eraser.erasures)
  const remains = copied.eraser.isEmpty ? [] : await eraseInPlace(to, copied.eraser, onNotice)
  const unerased = remains.map(({ key, cause }) =>
    erasureFault(to, key, `may hold an erased value: ${cause}`),
  )
  const verdict = await verifyArchive(to, checkpoints)
  verdict.notices.forEach((line) => onNotice(line))
  return {
    ...copied,
    ...acceptGaps([...copied.faults, ...unerased, ...verdict.faults], acceptsGaps ? 'all' : []),
    isFinal,
  }
}

/** The receipt is given before any file is deleted, since a second run could not make it up again. */
async function eraseInPlace(store: ObjectStore, eraser: Eraser, onNotice: (line: string) => void) {
  const receipt = startReceipt(store, eraser, onNotice)
  const holders: string[] = []
  const unread = await forHolders(store, eraser, await listErasable(store), async (old, erased) => {
    await receipt.note(old, erased)
    holders.push(old.key)
  })
  await receipt.finish()
  const { remains } = await eraseArchive(store, eraser, undefined, undefined, holders)
  return [...unread, ...remains]
}

const reaches = (files: ArchiveFile[], checkpoint: Checkpoint) =>
  files.some(
    (file) =>
      partitionName(file) === partitionName(checkpoint) &&
      file.logId === checkpoint.logId &&
      file.last + 1 >= checkpoint.offset,
  )
