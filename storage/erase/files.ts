// Rewrites the archive's files that hold an erased value. The new file is stored before the old one is deleted, and
// files may overlap, so this can be cut short and run again.
import pMap from 'p-map'
import { errorMessage } from '../../runtime/errors.ts'
import type { Eraser } from '../../schemas/erasure/eraser.ts'
import { coldDetail, ColdObject } from '../archive/cold.ts'
import { BadFile, eraseFile } from '../archive/file.ts'
import { hashOf, listArchive, parseKey, rejectFolder, withHash } from '../archive/names.ts'
import type { ObjectStore } from '../archive/object-store.ts'
import { readReject, rejectBytes } from '../archive/rejects.ts'
import { eraseReject } from '../log/validate.ts'

export interface ArchiveObject {
  key: string
  bytes: Buffer
}

/** Gives an object of the archive without the erased values: the very same one if it holds none, or none if it goes whole. */
export async function eraseObject(eraser: Eraser, object: ArchiveObject): Promise<ArchiveObject | undefined> {
  const { key, bytes } = object
  const file = parseKey({ key, bytes: bytes.length })
  if (eraser.isEmpty || !(file ?? key.startsWith(rejectFolder))) return object
  const kept = file ? undefined : eraseReject(eraser, readReject(bytes))
  const erased = file ? await eraseFile(eraser, file, bytes) : kept && rejectBytes(kept)
  if (erased?.equals(bytes)) return object
  return erased && { key: withHash(key, hashOf(erased)), bytes: erased }
}

/** The keys of the objects that can hold a value. */
export async function listErasable(store: ObjectStore): Promise<string[]> {
  const { files, rejects } = await listArchive(store)
  return [...files.map(({ key }) => key), ...rejects]
}

/** Calls `onHolder` for each of these objects that holds an erased value. Returns those that it could not deal with. */
export async function forHolders(
  store: ObjectStore,
  eraser: Eraser,
  keys: string[],
  onHolder: (holder: ArchiveObject, erased: ArchiveObject | undefined) => unknown,
  signal?: AbortSignal,
): Promise<{ key: string; cause: string }[]> {
  async function look(key: string) {
    try {
      const bytes = await store.get(key)
      const object = bytes && { key, bytes }
      const erased = object && (await eraseObject(eraser, object))
      if (object && erased !== object) await onHolder(object, erased)
      return []
    } catch (error) {
      const advice = error instanceof BadFile ? ': put a good copy there, or delete it' : ''
      return [{ key, cause: (error instanceof ColdObject ? coldDetail : errorMessage(error)) + advice }]
    }
  }
  return eraser.isEmpty ? [] : (await pMap(keys, look, { concurrency: 3, signal })).flat()
}

/** Returns how many files it rewrote, and those that may still hold a value. It awaits `onRewrite` before each. */
export async function eraseArchive(
  store: ObjectStore,
  eraser: Eraser,
  signal?: AbortSignal,
  onRewrite?: (old: ArchiveObject, erased: ArchiveObject) => Promise<void>,
  keys?: string[],
) {
  let rewritten = 0
  async function rewrite(old: ArchiveObject, erased: ArchiveObject | undefined) {
    if (erased) await onRewrite?.(old, erased)
    if (erased) await store.put(erased.key, erased.bytes)
    await store.delete(old.key)
    rewritten++
  }
  const remains = await forHolders(store, eraser, keys ?? (await listErasable(store)), rewrite, signal)
  await store.deleteLeftovers?.()
  return { rewritten, remains }
}
