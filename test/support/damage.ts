// Ways to damage stored files.
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'

/** Inverts one byte in place, so that a process which has the file open sees it. */
export function flipByte(path, at) {
  const bytes = readFileSync(path)
  bytes[at ?? bytes.length >> 1] ^= 0xff
  writeFileSync(path, bytes, { flag: 'r+' })
}

/** The data file of a table's largest part. `select` runs a query and gives its rows. */
export async function partFile(select, table) {
  const [{ path }] = await select(`SELECT path FROM system.parts
    WHERE database = currentDatabase() AND table = '${table}' AND active AND part_type = 'Compact' ORDER BY rows DESC`)
  return join(path, 'data.bin')
}
