// Finds the commits that one commit was made from: its copies, and the branch of which it is a squash.
//
// Invariant: the answer for a commit depends only on its relatives and on their branches, so a question need read no
// others. A relative has the commit's author time or one of its blobs, is named in its message, or ends a branch that
// was deleted as the commit was pushed.
//
// Example: a branch has A, which adds a.ts, and B, which changes b.ts. S adds the same a.ts, so A is its relative. The
// branch ends with B, and `fitOf` confirms that S is the squash of the two.
import { type Fit, fitOf, type Patch } from './squashes.ts'

/** Times are in milliseconds. */
export interface Candidate extends Patch {
  number: number
  depth: number
  /** It is on the default branch. */
  isLanded: boolean
  written: number | null
  committed: number
  /** When a push first brought it, and when a branch that ended with it was last deleted. */
  pushed: number | null
  deleted: number | null
  /** A hash of its author, author time and subject. */
  work: string
  /** Hashes of its author's name, of its subject, and of the subjects that its message gives for what it squashed. */
  author: number
  title: number
  titles: number[]
}

export interface Origins {
  /** The others with its author, author time and subject, earlier or later. */
  copies: Candidate[]
  /** The commits that it is a squash of, the branch's last one first. */
  parts: Candidate[]
}

/** A longer run of commits is a branch that lives on, and no pull request. */
const longestBranch = 500
/** How many of the newest relatives are tried for each blob or subject, and how far past them a branch may end. */
const [mostTried, furthestEnd] = [20, 50]
/** A forge deletes a branch as it merges, and a person soon after. */
export const deletedWithin = 600_000
/** Subjects such as "Update dependencies" come again, so one names only a recent branch. */
const namedWithin = 30 * 86_400_000

const seenAt = ({ pushed, committed }: Candidate) => pushed ?? committed
export const inTime = (a: Candidate, b: Candidate) =>
  seenAt(a) - seenAt(b) ||
  a.committed - b.committed ||
  +a.isLanded - +b.isLanded ||
  a.depth - b.depth ||
  a.number - b.number

class Index<Key> extends Map<Key, Candidate[]> {
  add(key: Key, commit: Candidate): void {
    if (!this.get(key)?.push(commit)) this.set(key, [commit])
  }

  of(key: Key): Candidate[] {
    return this.get(key) ?? []
  }
}

/** The commits of one repository that have been read so far. */
export class Candidates {
  readonly all = new Map<number, Candidate>()
  private readonly byWork = new Index<string>()
  private readonly byBlob = new Index<number>()
  private readonly byTitle = new Index<number>()
  private readonly byDeletion = new Index<number>()
  private readonly byParent = new Index<number>()

  add(commit: Candidate): void {
    this.all.set(commit.number, commit)
    if (commit.parents.length < 2 && commit.written !== null) this.byWork.add(commit.work, commit)
    for (const [path, , after] of commit.changes) this.byBlob.add(path + after, commit)
    if (commit.isLanded) return
    this.byTitle.add(commit.title, commit)
    this.byParent.add(commit.parents[0] ?? -1, commit)
    if (commit.deleted !== null) this.byDeletion.add(Math.floor(commit.deleted / deletedWithin), commit)
  }

  originsOf(commit: Candidate): Origins {
    if (commit.parents.length > 1) return { copies: [], parts: [] }
    const same = this.byWork.of(commit.work)
    const copies = same.every(({ isLanded }) => isLanded) ? [] : same.filter((other) => other !== commit)
    const earlier = copies.filter((copy) => inTime(copy, commit) < 0)
    // A copy of what has landed is a backport.
    if (earlier.some(({ isLanded }) => isLanded)) return { copies, parts: [] }
    return { copies, parts: this.squashedBy(commit, earlier.length > 0) }
  }

  /** A rebase may have folded other commits into this one, which is certain only where every blob agrees. */
  private squashedBy(commit: Candidate, isRebased: boolean): Candidate[] {
    const sharing = commit.changes.map(([path, , after]) => this.byBlob.of(path + after))
    if (sharing.length === 0) return []
    // A branch that has landed with these blobs is spent, also when a later commit brings them back.
    const rarest = sharing.reduce((a, b) => (b.length < a.length ? b : a))
    const spent = rarest
      .filter((other) => other.isLanded && other.parents.length < 2 && inTime(other, commit) < 0)
      .sort(inTime)
      .findLast((other) => sharing.every((commits) => commits.includes(other)))
    const own = this.behind(commit.parents)
    const isOpen = (other: Candidate) => !other.isLanded && !own.has(other) && inTime(other, commit) < 0

    const period = Math.floor((commit.pushed ?? NaN) / deletedWithin)
    const starts = [
      ...sharing,
      ...commit.titles.map((title) => this.byTitle.of(title)),
      ...[period - 1, period, period + 1].map((one) => this.byDeletion.of(one)),
    ].flatMap((commits) => commits.filter(isOpen).sort(inTime).slice(-mostTried))

    let best: { fit: Fit; line: Candidate[] } | undefined
    for (const end of this.endsAfter(starts, isOpen).sort(inTime)) {
      const fit = spent && inTime(end, spent) < 0 ? undefined : fitOf(commit, this.lineOf(end, own))
      if (!fit || fit.ended < (best?.fit.ended ?? 0)) continue
      const line = [...this.lineOf(end, own)].slice(0, fit.length)
      const isExact = fit.ended + fit.began === 2 * commit.changes.length
      if (isRebased ? isExact : fit.ended > 0 || isVouchedFor(commit, line)) best = { fit, line }
    }
    if (!best) return []
    const before = this.behind([...commit.parents, ...best.line.at(-1)!.parents.slice(0, 1)])
    return [...this.behind([best.line[0]!.number], before)]
  }

  /** The commits at which a push left a branch that has one of `starts`. */
  private endsAfter(starts: Candidate[], isOpen: (commit: Candidate) => boolean): Candidate[] {
    const steps = new Map(starts.map((start) => [start, 0]))
    const ends: Candidate[] = []
    for (const [commit, step] of steps) {
      const next = this.byParent.of(commit.number)
      if (next.length === 0 || next.some((child) => child.pushed !== commit.pushed || !isOpen(child)))
        ends.push(commit)
      for (const child of next)
        if (step < furthestEnd && isOpen(child) && !steps.has(child)) steps.set(child, step + 1)
    }
    return ends
  }

  private *lineOf(end: Candidate, excluded: Set<Candidate>): Generator<Candidate> {
    let commit: Candidate | undefined = end
    for (let left = longestBranch; commit && !commit.isLanded && !excluded.has(commit) && left > 0; left--) {
      yield commit
      commit = this.all.get(commit.parents[0] ?? -1)
    }
  }

  /** The commits off the default branch that `tips` reach without passing `excluded`, up to `longestBranch`. */
  private behind(tips: number[], excluded?: Set<Candidate>): Set<Candidate> {
    const reached = new Set<Candidate>()
    const reach = (number: number) => {
      const commit = this.all.get(number)
      if (commit && !commit.isLanded && !excluded?.has(commit) && reached.size < longestBranch)
        reached.add(commit)
    }
    tips.forEach(reach)
    for (const { parents } of reached) parents.forEach(reach)
    return reached
  }
}

/** Where the target branch had changed every path, the paths alone prove little. So something else must name the branch. */
function isVouchedFor(commit: Candidate, line: Candidate[]): boolean {
  const end = line[0]!
  const isDeleted = Math.abs((end.deleted ?? NaN) - (commit.pushed ?? NaN)) < deletedWithin
  const isRecent = seenAt(commit) - seenAt(end) < namedWithin
  return line.some(
    ({ author, title }) =>
      (isDeleted && author === commit.author) || (isRecent && commit.titles.includes(title)),
  )
}
