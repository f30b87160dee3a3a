// LMDB never writes over a page until it needs the page again, so trimmed records stay in its file. This fills every
// free page with zeros, by ordinary writes, which is safe beside the other processes that have the log open.
import { createReadStream } from 'node:fs'
import { readdir } from 'node:fs/promises'
import { join } from 'node:path'
import type { Database, Key, RootDatabase } from 'lmdb'
import { maxTextBytes } from '../../schemas/erasure/record.ts'
import type { Purge } from './event-log.ts'

const pagesPerWrite = 2048

export async function overwriteFreePages(
  folder: string,
  store: RootDatabase,
  blocks: Database<Buffer, Key>,
  holds: Purge['holds'],
): Promise<void> {
  const stats = () => store.getStats() as { pageSize: number; lastPageNumber: number }
  // A value of this size takes exactly one page.
  const zeros = Buffer.alloc(stats().pageSize - 64)
  const write = (change: () => void) => store.childTransaction(change)

  for (let round = 1; ; round++) {
    // A page that is in use can have an old record in its unused part, so what is left moves to new pages.
    await write(() => {
      const kept = [...blocks.getKeys()]
        .filter((key) => !isFiller(key))
        .map((key) => [key, blocks.getBinary(key)!] as const)
      for (const key of [...blocks.getKeys()]) blocks.removeSync(key)
      for (const [key, block] of kept) blocks.putSync(key, block)
    })
    // A page can be used again two commits after it was freed. No page is free once the file has had to grow twice.
    let filled = 0
    for (let growths = 0, commits = 0; growths < 2; commits++) {
      const { lastPageNumber } = stats()
      await write(() => {
        const count = commits < 3 ? 1 : Math.min(pagesPerWrite, lastPageNumber >> 4) + 16
        for (let page = 0; page < count; page++) blocks.putSync([filler, filled++], zeros)
      })
      store.resetReadTxn()
      growths = commits >= 3 && stats().lastPageNumber > lastPageNumber ? growths + 1 : 0
    }
    await write(() => {
      for (let page = 0; page < filled; page++) blocks.removeSync([filler, page])
    })
    if (!(await fileHolds(join(folder, 'data.mdb'), holds))) break
    if (round === 3)
      throw new Error(`${folder}/data.mdb still has it, perhaps because a paused process reads the log`)
  }

  const damaged = (await readdir(folder)).find((name) => name.startsWith('damaged-'))
  if (damaged) throw new Error(`${join(folder, damaged)} is an old log that cannot be read: delete it`)
}

const filler = 'zeros'
const isFiller = (key: Key) => (key as unknown[])[0] === filler

async function fileHolds(path: string, holds: Purge['holds']): Promise<boolean> {
  let previous: Buffer = Buffer.alloc(0)
  for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20 }) as AsyncIterable<Buffer>) {
    if (holds(Buffer.concat([previous, chunk]))) return true
    previous = chunk.subarray(-maxTextBytes)
  }
  return false
}
