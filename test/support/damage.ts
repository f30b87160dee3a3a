// Ways to damage stored files.
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'

/** Inverts one byte in place, so that a process which has the file open sees it. */
export function flipByte(path, at) {
  const bytes = readFileSync(path)
  bytes[at ?? bytes.length >> 1] ^= 0xff
  writeFileSync(path, bytes, { flag: 'r+' })
}

/** A data file of a table's largest compact part, or of a wide one if there is none. `select` gives a query's rows. */
export async function partFile(select, table) {
  const [{ path, part_type }] = await select(`SELECT path, part_type FROM system.parts
    WHERE database = currentDatabase() AND table = '${table}' AND active ORDER BY part_type = 'Compact' DESC, rows DESC`)
  return join(path, part_type === 'Compact' ? 'data.bin' : 'id.bin')
}
