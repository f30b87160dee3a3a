// Ties a commit to the earlier ones that it replaced, so that a rebase or a squash does not reset its clock.
//
// Invariant: a commit replaces only commits that were seen before it and are not on the default branch. A rebase keeps
// author, author time and subject. A squash changes the paths that its branch changed, and gives each the blob that the
// branch ended with, unless the target branch had changed that path too.
//
// Example: A and B are pushed to a branch on Monday, and rebased to A' and B' on Tuesday. On Wednesday they land as the
// squash S, with the blobs of B'. S replaces A' and B' by those, and A and B through them, so it began on Monday.
import { Branches, type Candidate, inTime } from './squashes.ts'

export interface Tie {
  /** The commits that it replaced, and whether each is an earlier version of it or a part of it. */
  replaces: Map<number, 'rebase' | 'squash'>
  /** The earliest times among it and those. */
  written: number | null
  pushed: number | null
}

export interface Ties {
  of: Map<number, Tie>
  /** For a commit that has copies, one of them that stands for all. A squash has the one of its branch's last commit. */
  changeOf: Map<number, number>
}

function earliest(times: (number | null)[]): number | null {
  const first = times.reduce<number>((least, time) => Math.min(least, time ?? Infinity), Infinity)
  return first === Infinity ? null : first
}

export function tiesAmong(candidates: Candidate[]): Ties {
  const ties: Ties = { of: new Map(), changeOf: new Map() }
  const branches = new Branches(candidates)
  const versionsOf = new Map<string, Candidate[]>()
  for (const commit of candidates.toSorted(inTime)) {
    const isChange = commit.parents.length < 2
    const copies = (isChange && commit.written !== null && versionsOf.get(commit.work)) || []
    // A copy of what has landed is a backport, and replaces no other.
    const versions = copies.some(({ isLanded }) => isLanded) ? [] : copies
    const squashed = isChange && (commit.isLanded || copies.length === 0) ? branches.squashedBy(commit) : []
    const replaced = [...versions, ...squashed.flat()]
    const origins = [...copies, ...squashed.flat()]

    if (origins.length > 0) {
      const inherited = replaced.flatMap(({ number }) => [...(ties.of.get(number)?.replaces.keys() ?? [])])
      const numbers = new Set([...replaced.map(({ number }) => number), ...inherited])
      const isVersion = new Set(versions.map(({ number }) => number))
      const clocks = [commit, ...origins.map((origin) => ties.of.get(origin.number) ?? origin)]
      ties.of.set(commit.number, {
        replaces: new Map(
          [...numbers].map((number) => [number, isVersion.has(number) ? 'rebase' : 'squash']),
        ),
        written: earliest(clocks.map(({ written }) => written)),
        pushed: earliest(clocks.map(({ pushed }) => pushed)),
      })
      const same = (squashed[0]?.[0] ?? copies[0])!.number
      for (const number of [same, commit.number]) ties.changeOf.set(number, ties.changeOf.get(same) ?? same)
      if (commit.isLanded) branches.close(numbers)
    }
    if (isChange && !versionsOf.get(commit.work)?.push(commit)) versionsOf.set(commit.work, [commit])
    branches.add(commit)
  }
  return ties
}
