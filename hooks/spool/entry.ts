// The files in the spool's `pushes/`, which launcher.sh writes. Their fields are separated by NUL bytes.
import { resolve } from 'node:path'
import { nameText } from '../git/names.ts'
import type { Move } from '../git/ref-updates.ts'
import { storedName } from '../git/refs.ts'
import type { HookVariables } from '../hosts/host.ts'

/** A push, or what a sync found. */
export interface Entry {
  name: string
  time: number
  source: 'hook' | 'sync'
  gitDir: string
  /** The repository's `revtap/instance`, which tells it from a later repository at the same path. */
  instance: string | null
  /** The variables that may name the pusher. The launcher of 0.1.0 saved only the first that was set, as `pusher`. */
  variables: HookVariables | null
  pusher: string | null
  /** The OS user who wrote the entry. */
  uid?: number
  /** GitLab's name for the repository. */
  project: string | null
  moves: Move[]
}

export const entryFormat = 'revtap-push 1'

export function syncEntryText(gitDir: string, moves: Move[]): string {
  const lines = moves.map((move) => `${move.old} ${move.new} ${move.ref}\n`).join('')
  return [entryFormat, 'sync', gitDir, '', '', '', '', lines].join('\0')
}

/** When the file of that name was spooled. If `date` does not know %N, that is a whole second. */
export function spooledAt(name: string): number {
  const [, seconds, milliseconds = 0] = /^(\d+)\.(\d{3})?/.exec(name) ?? []
  return Number(seconds) * 1000 + Number(milliseconds)
}

export function parseEntry(name: string, bytes: Buffer): Entry | undefined {
  const [format, source, folder, gitDir, pusher, project, namespace, lines, instance, ...assignments] = bytes
    .toString('latin1')
    .split('\0')
  const time = spooledAt(name)
  if (format !== entryFormat || (source !== 'hook' && source !== 'sync') || lines === undefined || !time)
    return
  // A launcher writes git's raw bytes, while a sync writes names that are already text.
  const text = source === 'hook' ? nameText : (field: string) => Buffer.from(field, 'latin1').toString()
  const moves: Move[] = []
  for (const line of lines.split('\n').filter(Boolean)) {
    const match = /^([0-9a-f]{40}|[0-9a-f]{64}) ([0-9a-f]{40}|[0-9a-f]{64}) ([^ ]+)$/.exec(line)
    if (!match) return undefined
    moves.push({ old: match[1]!, new: match[2]!, ref: storedName(text(namespace!), text(match[3]!)) })
  }
  const variables = assignments.map((assignment) => text(assignment).split(/=(.*)/s, 2) as [string, string])
  return {
    name,
    time,
    source,
    gitDir: resolve(text(folder!), text(gitDir!)),
    instance: instance || null,
    variables: variables.length > 0 ? Object.fromEntries(variables) : null,
    pusher: text(pusher!) || null,
    project: text(project!) || null,
    moves,
  }
}
