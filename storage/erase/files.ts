// Rewrites the archive's files that hold an erased value. The new file is stored before the old one is deleted, and
// files may overlap, so this can be cut short and run again.
import pMap from 'p-map'
import { errorMessage } from '../../runtime/errors.ts'
import type { Eraser } from '../../schemas/erasure/eraser.ts'
import { coldDetail, ColdObject } from '../archive/cold.ts'
import { BadFile, eraseFile } from '../archive/file.ts'
import { hashOf, listArchive } from '../archive/names.ts'
import type { ObjectStore } from '../archive/object-store.ts'
import { readReject, rejectBytes } from '../archive/rejects.ts'
import { eraseReject } from '../log/validate.ts'

/** Returns how many files it rewrote, and a line for each that may still hold a value. */
export async function eraseArchive(store: ObjectStore, eraser: Eraser, signal: AbortSignal) {
  const { files, rejects } = await listArchive(store)
  const result = { rewritten: 0, remains: [] as string[] }

  /** `erase` gives the same bytes where nothing changes, and none where the whole object goes. */
  async function rewrite(key: string, erase: (bytes: Buffer) => Promise<Buffer | undefined>) {
    try {
      const bytes = await store.get(key)
      const erased = bytes && (await erase(bytes))
      if (erased === bytes) return
      if (erased) await store.put(key.replace(/[0-9a-f]{32}(?=\.\w+$)/, hashOf(erased)), erased)
      await store.delete(key)
      result.rewritten++
    } catch (error) {
      const advice = error instanceof BadFile ? ': put a good copy there, or delete it' : ''
      const cause = error instanceof ColdObject ? coldDetail : errorMessage(error)
      result.remains.push(`the archive file ${key}: ${cause}${advice}`)
    }
  }

  const options = { concurrency: 3, signal }
  await pMap(files, (file) => rewrite(file.key, (bytes) => eraseFile(eraser, file, bytes)), options)
  const eraseRejected = async (bytes: Buffer) => {
    const kept = eraseReject(eraser, readReject(bytes))
    return kept && (rejectBytes(kept).equals(bytes) ? bytes : rejectBytes(kept))
  }
  await pMap(rejects, (key) => rewrite(key, eraseRejected), options)
  await store.deleteLeftovers?.()
  return result
}
