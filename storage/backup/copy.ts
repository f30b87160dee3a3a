// Copies an archive to another store, while a server may be adding to it. Objects never change, so only those that
// the other store lacks are copied. A copy that is cut short is a whole archive of an earlier time.
// Each is erased on its way by the erasures that either side knows of, so no copy brings back an erased value.
import pMap from 'p-map'
import { UsageError } from '../../runtime/errors.ts'
import { Eraser } from '../../schemas/erasure/eraser.ts'
import { unlessCold } from '../archive/cold.ts'
import { readKeptErasures } from '../archive/kept-erasures.ts'
import { type ArchiveFile, hashOf, listArchive, manifestFolder, probeFolder } from '../archive/names.ts'
import type { ObjectStore } from '../archive/object-store.ts'
import { coldFault, type Fault } from '../archive/verify.ts'
import { eraseObject } from '../erase/files.ts'
import { partitionName } from '../log/event-log.ts'
import { startReceipt } from './receipt.ts'

/** Every object that revtap writes has such a key, which ends in the hash of its bytes. */
const keyPattern = /^[\w-]+(?:\/[\w-]+)*-([0-9a-f]{32})\.\w+$/

export interface Copied {
  files: number
  bytes: number
  faults: Fault[]
  /** It has the erasures of both stores. */
  eraser: Eraser
}

/** The size of each object, by its key. */
export async function listSizes(store: ObjectStore): Promise<Map<string, number>> {
  const sizes = new Map<string, number>()
  for await (const { key, bytes } of store.list()) sizes.set(key, bytes)
  return sizes
}

export async function copyArchive(
  from: ObjectStore,
  to: ObjectStore,
  onNotice: (line: string) => void,
): Promise<Copied> {
  const [source, target] = [`${from.location}/`, `${to.location}/`]
  if (source.startsWith(target) || target.startsWith(source)) {
    throw new UsageError(`${from.location} cannot be copied to ${to.location}, as one is inside the other`)
  }
  // A manifest names the files sealed before it, so manifests are listed before the files and copied after them.
  const sizes = await listSizes(from)
  const series = await listSeries(from)
  const present = await listSizes(to)
  const eraser = new Eraser(await readKeptErasures(from, to))
  const copied: Copied = { files: 0, bytes: 0, faults: [], eraser }
  const receipt = startReceipt(to, eraser, onNotice)
  let lastProgress = performance.now()

  async function copy(key: string): Promise<void> {
    const damaged = (store: ObjectStore, detail: string) =>
      void copied.faults.push({ kind: 'damaged', where: `${store.location}/${key}`, detail })
    const cold = (store: ObjectStore) => void copied.faults.push(coldFault(`${store.location}/${key}`))
    if (!keyPattern.test(key))
      return onNotice(`${source}${key} was left out, as it is no part of the archive`)
    const isWhole = (bytes: Buffer | undefined): bytes is Buffer =>
      !!bytes && hashOf(bytes) === keyPattern.exec(key)![1]

    if (!present.has(key)) {
      const bytes = await unlessCold(from.get(key))
      if (bytes === 'cold') return cold(from)
      if (!isWhole(bytes)) return damaged(from, 'does not match the hash in its name, and was not copied')
      const object = { key, bytes }
      const erased = await eraseObject(eraser, object)
      await receipt.note(object, erased)
      if (!erased || present.has(erased.key)) return
      key = erased.key
      await to.put(key, erased.bytes)
      copied.files++
      copied.bytes += erased.bytes.length
    } else if (present.get(key) === (sizes.get(key) ?? present.get(key))) return
    const stored = await unlessCold(to.get(key))
    if (stored === 'cold') cold(to)
    else if (!isWhole(stored)) damaged(to, 'does not match the hash in its name: delete it, and copy again')

    if (performance.now() - lastProgress < 5000) return
    lastProgress = performance.now()
    onNotice(`copied ${copied.files} files so far`)
  }

  const inSeries = new Set(series.flat())
  const others = [...sizes.keys()].filter((key) => !inSeries.has(key) && !key.startsWith(probeFolder))
  const isManifest = (key: string) => key.startsWith(manifestFolder)
  const inOrder = [...series, others.filter((key) => !isManifest(key))]
  await pMap(inOrder, (keys) => pMap(keys, copy, { concurrency: 1 }), { concurrency: 8 })
  await pMap(others.filter(isManifest), copy, { concurrency: 8 })
  await receipt.finish()
  return copied
}

/**
 * The keys of each partition's files, oldest first. A listing that runs while files are added can show a file and
 * miss the one before it. So the first listing only sets where each series ends, and the second gives the files.
 */
async function listSeries(store: ObjectStore): Promise<string[][]> {
  const nameOf = (file: ArchiveFile) => `${partitionName(file)} ${file.logId}`
  const series = new Map<string, { end: number; keys: string[] }>()
  for (const file of (await listArchive(store)).files) {
    series.set(nameOf(file), { end: Math.max(file.last, series.get(nameOf(file))?.end ?? 0), keys: [] })
  }
  for (const file of (await listArchive(store)).files.sort((a, b) => a.first - b.first)) {
    const found = series.get(nameOf(file))
    if (found && file.first <= found.end) found.keys.push(file.key)
  }
  return [...series.values()].map(({ keys }) => keys)
}
