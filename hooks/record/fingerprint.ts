// Tells without git whether a repository's refs may have changed. Git changes a ref by renaming a file, which
// shows in the time of its folder.
import { readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { eventId } from '../../schemas/ids.ts'

const files = ['HEAD', 'packed-refs', 'shallow', 'reftable', 'hooks', 'revtap/ledger.json']

/** Two changes this close may have the same time, on a file system with a coarse clock. */
const settleMilliseconds = 2000

/** Undefined while the repository has only just changed, or cannot be read. */
export function fingerprintOf(gitDir: string): string | undefined {
  try {
    const paths = [...files.map((name) => join(gitDir, name)), ...foldersBelow(join(gitDir, 'refs'))]
    const stats = paths.map((path) => statSync(path, { throwIfNoEntry: false }))
    if (stats.some((stat) => stat && Math.abs(Date.now() - stat.ctimeMs) < settleMilliseconds))
      return undefined
    return eventId(...stats.map((stat) => `${stat?.ino} ${stat?.ctimeMs}`))
  } catch {
    return undefined
  }
}

const foldersBelow = (path: string): string[] => [
  path,
  ...readdirSync(path, { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? foldersBelow(join(path, entry.name)) : [],
  ),
]
