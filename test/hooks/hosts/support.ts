import { createHash } from 'node:crypto'
import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs'
import { join } from 'node:path'

/** Everything below a folder that an install could touch, with its mode, owner and bytes. */
export function snapshot(path, ignored = /\/(objects|refs|logs|info|packed-refs|ran)$/) {
  const stat = lstatSync(path)
  const line = (content) => `${path} ${stat.mode.toString(8)} ${stat.uid} ${content}`
  if (ignored.test(path)) return []
  if (stat.isSymbolicLink()) return [line(readlinkSync(path))]
  if (stat.isFile()) return [line(createHash('sha1').update(readFileSync(path)).digest('hex'))]
  return [line('/'), ...readdirSync(path).flatMap((name) => snapshot(join(path, name), ignored))]
}

/** A hook that notes in the repository what it was given. */
export const notingHook = (name) => `#!/bin/sh\necho "${name} $(cut -d' ' -f3)" >>ran\n`
export const ran = (gitDir) => readFileSync(join(gitDir, 'ran'), 'utf8').trim().split('\n')

/** Each ref update as `REPO PUSHER ACTION REF`, in order. */
export const updates = (revtap, like = '%') =>
  revtap.column(`SELECT concatWithSeparator(' ', repo, coalesce(pusher, '-'), action, ref) FROM ref_updates
    WHERE repo LIKE '${like}' ORDER BY time, ref`)

/** For each repository, how many commits it has from before the hook, and how many from pushes. */
export async function counts(revtap, like = '%') {
  const rows =
    await revtap.sql(`SELECT repo, [countIf(push_id IS NULL), count(push_id)] AS commits FROM commits
    WHERE repo LIKE '${like}' GROUP BY repo`)
  return Object.fromEntries(rows.map(({ repo, commits }) => [repo, commits]))
}
