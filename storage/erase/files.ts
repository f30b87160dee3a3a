// Rewrites the archive's files that hold an erased value. The new file is stored before the old one is deleted, and
// files may overlap, so this can be cut short and run again.
import pMap from 'p-map'
import { errorMessage } from '../../runtime/errors.ts'
import type { Eraser } from '../../schemas/erasure/eraser.ts'
import { Seams } from '../../schemas/erasure/seams.ts'
import { coldDetail, ColdObject } from '../archive/cold.ts'
import { BadFile, eraseFile, type Visit } from '../archive/file.ts'
import { hashOf, listArchive, parseKey, rejectFolder, withHash } from '../archive/names.ts'
import type { ObjectStore } from '../archive/object-store.ts'
import { readReject, rejectBytes } from '../archive/rejects.ts'
import { eraseReject } from '../log/validate.ts'

export interface ArchiveObject {
  key: string
  bytes: Buffer
}

/** Gives an object of the archive without the erased values: the very same one if it holds none, or none if it goes whole. */
export async function eraseObject(
  eraser: Eraser,
  object: ArchiveObject,
  visit?: Visit,
): Promise<ArchiveObject | undefined> {
  const { key, bytes } = object
  const file = parseKey({ key, bytes: bytes.length })
  if (eraser.isEmpty || !(file ?? key.startsWith(rejectFolder))) return object
  const kept = file ? undefined : eraseReject(eraser, readReject(bytes))
  const erased = file ? await eraseFile(eraser, file, bytes, visit) : kept && rejectBytes(kept)
  if (erased?.equals(bytes)) return object
  return erased && { key: withHash(key, hashOf(erased)), bytes: erased }
}

/** The keys of the objects that can hold a value. */
export async function listErasable(store: ObjectStore): Promise<string[]> {
  const { files, rejects } = await listArchive(store)
  return [...files.map(({ key }) => key), ...rejects]
}

/** Does the work for each key, and returns those for which it failed. */
async function tryEach(
  keys: Iterable<string>,
  work: (key: string) => Promise<unknown>,
  signal?: AbortSignal,
) {
  async function attempt(key: string) {
    try {
      await work(key)
      return []
    } catch (error) {
      const advice = error instanceof BadFile ? ': put a good copy there, or delete it' : ''
      return [{ key, cause: (error instanceof ColdObject ? coldDetail : errorMessage(error)) + advice }]
    }
  }
  return (await pMap(keys, attempt, { concurrency: 3, signal })).flat()
}

/**
 * Calls `onHolder` for each of these objects that holds an erased value, or half of one. Returns those that it could
 * not deal with. The other half may be in any file, so those that have parts of a message are read again at the end.
 */
export async function forHolders(
  store: ObjectStore,
  eraser: Eraser,
  keys: string[],
  onHolder: (holder: ArchiveObject, erased: ArchiveObject | undefined, hasParts: boolean) => unknown,
  signal?: AbortSignal,
): Promise<{ key: string; cause: string }[]> {
  if (eraser.isEmpty) return []
  const seams = new Seams(eraser)
  async function look(key: string, isLast: boolean) {
    const bytes = await store.get(key)
    const object = bytes && { key, bytes }
    const erased = object && (await eraseObject(eraser, object, isLast ? seams.mend : seams.noteIn(key)))
    const hasParts = seams.places.has(key)
    if (object && erased !== object && (isLast || !hasParts)) await onHolder(object, erased, hasParts)
  }
  const remains = await tryEach(keys, (key) => look(key, false), signal)
  for (const { key } of remains) seams.places.delete(key)
  return [...remains, ...(await tryEach(seams.places, (key) => look(key, true), signal))]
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
  /** Half of a value is found only beside the other, so none of these goes until all have their erased forms. */
  const withParts = new Set<string>()
  async function remove(key: string) {
    await store.delete(key)
    rewritten++
  }
  async function rewrite(old: ArchiveObject, erased: ArchiveObject | undefined, hasParts: boolean) {
    if (hasParts) withParts.add(old.key)
    if (erased) await onRewrite?.(old, erased)
    if (erased) await store.put(erased.key, erased.bytes)
    if (!hasParts) await remove(old.key)
  }
  const remains = await forHolders(store, eraser, keys ?? (await listErasable(store)), rewrite, signal)
  if (!remains.some(({ key }) => withParts.has(key)))
    remains.push(...(await tryEach(withParts, remove, signal)))
  await store.deleteLeftovers?.()
  return { rewritten, remains }
}
