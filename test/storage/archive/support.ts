import { decodeBlock } from '../../../schemas/codec.ts'
import { readFile } from '../../../storage/archive/file.ts'
import { listArchive } from '../../../storage/archive/names.ts'

/** Every file of an archive, in the order of names, with its `events` decoded. */
export async function readArchive(store) {
  const files = []
  for (const file of (await listArchive(store)).files) {
    const events = []
    for await (const { block } of readFile(file, await store.get(file.key)).batches()) {
      events.push(...decodeBlock(file.type, block))
    }
    files.push({ ...file, events })
  }
  return files
}

/** The ids of an archive's events, sorted, with any duplicates. */
export const archivedIds = async (store) =>
  (await readArchive(store)).flatMap(({ events }) => events.map(({ id }) => id)).sort()
