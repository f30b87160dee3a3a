import { mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { FolderStore } from '../../../storage/archive/folder-store.ts'
import { fileKey, listArchive } from '../../../storage/archive/names.ts'
import { findGaps } from '../../../storage/archive/verify.ts'
import { copyArchive, listSizes } from '../../../storage/backup/copy.ts'
import { scratchFolder } from '../../support/folders.ts'

const newStore = () => new FolderStore(scratchFolder())
const copy = (from, to) => copyArchive(from, to, () => {})
const gapsOf = async (store) => findGaps((await listArchive(store)).files, []).faults

/** Adds the file of one offset. A copy does not look inside it. */
async function seal(store, offset, type = 'commit') {
  const bytes = Buffer.from(`${type} ${offset}`)
  const key = fileKey(
    { type, hour: '2027-01-01T10', logId: 'aa', partition: 0, first: offset, last: offset },
    bytes,
  )
  await store.put(key, bytes)
  return key
}

async function archiveOf(count) {
  const store = newStore()
  const keys = []
  for (let offset = 0; offset < count; offset++) keys.push(await seal(store, offset))
  return { store, keys }
}

/** The store, with some methods replaced. */
const withMethods = (store, methods) => Object.assign(Object.create(store), methods)

test('a second copy reads and writes only what is new', async () => {
  const [{ store }, to] = [await archiveOf(3), newStore()]
  expect(await copy(store, to)).toMatchObject({ files: 3, faults: [] })
  const added = await seal(store, 3)
  const read = new Set()
  const watched = (inner) => withMethods(inner, { get: (key) => read.add(key) && inner.get(key) })
  expect(await copy(watched(store), watched(to))).toMatchObject({ files: 1, faults: [] })
  expect([...read]).toEqual([added])
  expect(await listSizes(to)).toEqual(await listSizes(store))
})

test('a damaged file is not copied, and one that was written wrongly or cut is reported', async () => {
  const [{ store, keys }, to] = [await archiveOf(3), newStore()]
  writeFileSync(join(store.location, keys[0]), 'commit X')
  const put = (key, bytes) => to.put(key, key === keys[1] ? Buffer.from('commit Y') : bytes)
  const faultsOf = async (target) => (await copy(store, target)).faults.map(({ where }) => where)
  expect(await faultsOf(withMethods(to, { put }))).toEqual([
    join(store.location, keys[0]),
    join(to.location, keys[1]),
  ])
  expect(await to.get(keys[0])).toBeUndefined()

  writeFileSync(join(store.location, keys[0]), 'commit 0')
  rmSync(join(to.location, keys[1]))
  writeFileSync(join(to.location, keys[2]), 'comm')
  expect(await faultsOf(to)).toEqual([join(to.location, keys[2])])
})

test('a copy that is cut short has no gap', async () => {
  const [{ store, keys }, to] = [await archiveOf(8), newStore()]
  const put = (key, bytes) => (key === keys[3] ? Promise.reject(new Error('no space')) : to.put(key, bytes))
  await expect(copy(store, withMethods(to, { put }))).rejects.toThrow('no space')
  expect([...(await listSizes(to)).keys()].sort()).toEqual(keys.slice(0, 3))
})

test('files that are sealed during each listing leave no gap', async () => {
  const [{ store }, to] = [await archiveOf(1), newStore()]
  let next = 1
  async function* list(prefix) {
    const missed = await seal(store, next++)
    await seal(store, next++)
    for await (const object of store.list(prefix)) if (object.key !== missed) yield object
  }
  await copy(withMethods(store, { list }), to)
  expect((await listSizes(to)).size).toBeGreaterThan(1)
  expect(await gapsOf(to)).toEqual([])
})

test('other files are left out and named, and a copy into itself is refused', async () => {
  const [{ store }, to] = [await archiveOf(1), newStore()]
  writeFileSync(join(store.location, 'notes.txt'), '')
  const notices = []
  expect(await copyArchive(store, to, (line) => notices.push(line))).toMatchObject({ files: 1 })
  expect(notices).toEqual([expect.stringContaining('notes.txt was left out')])
  mkdirSync(join(store.location, 'inside'))
  await expect(copy(store, new FolderStore(join(store.location, 'inside')))).rejects.toThrow(
    'inside the other',
  )
})
