// Ties a commit to the earlier ones that it replaced, so that a rebase or a squash does not reset its clock.
//
// Invariant: a commit replaces only commits that were seen before it and are not on the default branch. It also
// replaces all that those replaced.
//
// Example: A and B are pushed to a branch on Monday, and rebased to A' and B' on Tuesday. On Wednesday they land as the
// squash S, with the blobs of B'. S replaces A' and B' by those, and A and B through them, so it began on Monday.
import { type Candidate, inTime, type Origins } from './origins.ts'

export interface Tie {
  /** The commits that it replaced, and whether each is an earlier version of it or a part of it. */
  replaces: Map<number, 'rebase' | 'squash'>
  /** The earliest times among it and those. A backport has its original's. */
  written: number | null
  pushed: number | null
  /** The other commits that bring the whole of its change: its copies, and the last commit of a squash's branch. */
  equals: Set<number>
}

/** By the commit's number. */
export type Ties = Map<number, Tie>

const earlier = (a: number | null, b: number | null) => (a === null || b === null ? (a ?? b) : Math.min(a, b))

/** The commits whose ties the tie of this one builds on. */
export const sourcesOf = (commit: Candidate, { copies, parts }: Origins) => [
  ...copies.filter((copy) => inTime(copy, commit) < 0),
  ...parts,
]

/** `found` has the origins of some commits, and of the sources of each. */
export function tiesAmong(found: Map<Candidate, Origins>): Ties {
  const ties: Ties = new Map()
  for (const [commit, origins] of [...found].sort(([a], [b]) => inTime(a, b))) {
    const { copies, parts } = origins
    if (copies.length + parts.length === 0) continue
    const sources = sourcesOf(commit, origins)
    const isBackport = sources.some(({ isLanded }) => isLanded)
    const equals = [...copies, ...parts.slice(0, 1)].map(({ number }) => number)
    const tie: Tie = {
      replaces: new Map(),
      written: commit.written,
      pushed: commit.pushed,
      equals: new Set([...equals, ...(ties.get(parts[0]?.number ?? -1)?.equals ?? [])]),
    }
    tie.equals.delete(commit.number)
    const versions = new Set(copies.map(({ number }) => number))
    for (const source of sources) {
      const its = ties.get(source.number)
      tie.written = earlier(tie.written, (its ?? source).written)
      tie.pushed = earlier(tie.pushed, (its ?? source).pushed)
      for (const number of isBackport ? [] : [source.number, ...(its?.replaces.keys() ?? [])])
        tie.replaces.set(number, versions.has(number) ? 'rebase' : 'squash')
    }
    ties.set(commit.number, tie)
  }
  return ties
}
