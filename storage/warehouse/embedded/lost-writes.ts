// When a write fails, as on a full disk, chDB's build of ClickHouse raises no error and only adds to a counter. An
// insert then succeeds with empty files, or a merge replaces good parts with them. So an insert is trusted only if
// the counter is still 0 after it, and an engine whose counter is above 0 is killed. At its next start it detaches
// the broken parts, and goes back to the parts that they were merged from. If those are gone, it is refilled.
import { readdir, readFile, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { exchange } from '../../../runtime/http/exchange.ts'
import { unlessMissing } from '../../../runtime/disk/files.ts'

/** It gives no row while the counter is 0. */
const query = "SELECT value FROM system.events WHERE event = 'WriteBufferFromFileDescriptorWriteFailed'"

/** Asks the embedded engine at this URL. Each start has a new URL, so a restarted engine with a fresh counter cannot answer. */
export async function hasLostWrite(url: string): Promise<boolean> {
  const asked = new URL(`/?output_format_parallel_formatting=0&query=${encodeURIComponent(query)}`, url)
  const response = await exchange({}, asked, { method: 'GET', headers: {}, timeout: 60_000 })
  const answer = await text(response)
  if (response.statusCode !== 200) throw new Error(answer)
  return Number(answer) > 0
}

const pathsIn = async (folders: string[]) =>
  (
    await Promise.all(
      folders.map(async (folder) =>
        ((await unlessMissing(readdir(folder))) ?? []).map((name) => join(folder, name)),
      ),
    )
  ).flat()

/** For a text file of the engine, or undefined if there is none. Each that is whole ends with a line break. */
export const isCut = (content?: string) => content !== undefined && !content.endsWith('\n')

/**
 * The engine does not start while one of these files of a table is cut short. A mutation's statement has failed, and
 * will be repeated, and the engine writes a missing version again. Each table has a folder two levels down in its
 * disk's `store`.
 */
export async function removeCutFiles(disks: string[]): Promise<void> {
  const tables = await pathsIn(await pathsIn(disks.map((disk) => join(disk, 'store'))))
  for (const file of await pathsIn(tables)) {
    const read = () => unlessMissing(readFile(file, 'latin1'))
    if (/\/mutation_\d+\.txt$/.test(file) && isCut(await read())) await rm(file, { force: true })
    if (file.endsWith('/format_version.txt') && (await read()) === '') await rm(file, { force: true })
  }
}

export const lostWrite = 'a write to its disk failed, as when there is no space'
