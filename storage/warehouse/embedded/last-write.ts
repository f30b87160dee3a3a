// Tells whether the embedded warehouse has changed, without asking it. All its writers share the data folder, and each
// puts a new random token in one file after a statement, before it tells anyone that the statement is done.
//
// Invariant: a read that began after `unchangedSince` has every write that was acknowledged before that call.
//
// Example: a question reads the repositories at 10:00:01, and the next one, at 10:00:05, finds the same token and uses
// those rows. Then `repo hide` lands and writes a token before it returns, so the question after it reads them again.
import { randomBytes } from 'node:crypto'
import { closeSync, constants, openSync, readFileSync, writeSync } from 'node:fs'
import { join } from 'node:path'

const tokenFile = (folder: string) => join(folder, 'last-write')

/** A writer may die between its statement and its token, so no read counts for longer than this. */
const longestMilliseconds = 60_000

/** It writes in place, which needs no room on a full disk. No sync is needed, as the engine writes one at each start. */
export function noteWrite(folder: string): void {
  const file = openSync(tokenFile(folder), constants.O_WRONLY | constants.O_CREAT, 0o600)
  try {
    writeSync(file, randomBytes(16).toString('hex'), 0)
  } finally {
    closeSync(file)
  }
}

const seen = new Map<string, { token: string; since: number }>()

/** A time, by `performance.now()`, since which nothing was written. */
export function unchangedSince(folder: string): number {
  const token = readToken(folder)
  const [last, now] = [seen.get(folder), performance.now()]
  if (token && token === last?.token) return Math.max(last.since, now - longestMilliseconds)
  seen.set(folder, { token, since: now })
  return now
}

function readToken(folder: string): string {
  try {
    return readFileSync(tokenFile(folder), 'latin1')
  } catch {
    return '' // Without it, everything is read again.
  }
}
