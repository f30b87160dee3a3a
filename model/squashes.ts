// Finds the branch of which a commit is a squash.
//
// Invariant: the two change the same paths, and the squash has the blob that the branch ended with wherever both began
// from the same blob. Where they did not, the target branch had moved, and git merged the file.
//
// Example: a branch takes a.ts from blob 1 to 2, and b.ts from 5 to 6. Meanwhile main takes b.ts to 7. A commit that
// takes a.ts from 1 to 2 and b.ts from 7 to 8 is its squash. One that takes a.ts from 1 to 3 is not.
import { groupBy } from '../runtime/group.ts'

/** A path, with its blob before and after, each as a hash. */
export type Change = [path: number, before: number, after: number]

/** A commit that is off the default branch, or one on it that may replace such a commit. Times are in milliseconds. */
export interface Candidate {
  number: number
  parents: number[]
  depth: number
  isLanded: boolean
  written: number | null
  committed: number
  /** When a push first brought it, and when a branch that ended with it was last deleted. */
  pushed: number | null
  deleted: number | null
  /** A hash of its author, author time and subject. */
  work: string
  /** Hashes of its subject, and of each line of its message. */
  title: number
  lines: number[]
  /** Against its first parent. */
  changes: Change[]
}

/** A longer run of commits is a branch that lives on, and no pull request. */
const longestBranch = 500
/** Where no blob tells which branch was squashed, so many of the newest commits to one of its paths are tried. */
const mostGuesses = 20
/** A forge deletes a branch as it merges, and a person soon after. */
const deletedWithin = 600_000

const seenAt = ({ pushed, committed }: Candidate) => pushed ?? committed
export const inTime = (a: Candidate, b: Candidate) =>
  seenAt(a) - seenAt(b) ||
  a.committed - b.committed ||
  +a.isLanded - +b.isLanded ||
  a.depth - b.depth ||
  a.number - b.number

/** The commits that have been seen so far and are still open: neither on the default branch, nor replaced by one that is. */
export class Branches {
  private readonly open = new Map<number, Candidate>()
  private readonly byBlob = new Map<string, Candidate[]>()
  private readonly byPath = new Map<number, Candidate[]>()
  private readonly landedBlobs = new Set<string>()
  private readonly children

  constructor(all: Candidate[]) {
    this.children = groupBy(
      all.filter(({ isLanded }) => !isLanded),
      ({ parents }) => parents[0],
    )
  }

  add(commit: Candidate): void {
    if (!commit.isLanded) this.open.set(commit.number, commit)
    if (commit.parents.length > 1) return
    for (const [path, , after] of commit.changes) {
      const blob = `${path} ${after}`
      if (commit.isLanded) this.landedBlobs.add(blob)
      else {
        if (!this.byBlob.get(blob)?.push(commit)) this.byBlob.set(blob, [commit])
        if (!this.byPath.get(path)?.push(commit)) this.byPath.set(path, [commit])
      }
    }
  }

  close(numbers: Iterable<number>): void {
    for (const number of numbers) this.open.delete(number)
  }

  /** The branches of which this commit is a squash, each with its last commit first. */
  squashedBy(commit: Candidate): Candidate[][] {
    const touching = commit.changes.map(([path]) => this.byPath.get(path) ?? [])
    if (touching.length === 0 || touching.some(({ length }) => length === 0)) return []
    const rarest = touching.reduce((a, b) => (b.length < a.length ? b : a))
    const sharing = commit.changes.flatMap(
      ([path, , after]) => this.byBlob.get(`${path} ${after}`)?.slice(-mostGuesses) ?? [],
    )
    const own = new Set(this.behind(commit.parents, new Set()))
    const starts = [...sharing, ...rarest.slice(-mostGuesses)].filter((start) => !own.has(start))

    const matches = this.endsAfter(starts).flatMap((end) => {
      const branch = this.behind([end.number], own)
      const score = branch.length > longestBranch ? -1 : this.blobsInCommon(commit, branch)
      return score > 0 || (score === 0 && isVouchedFor(commit, branch)) ? { branch, score } : []
    })
    const best = Math.max(...matches.map(({ score }) => score))
    const found = matches.filter(({ score }) => score === best).map(({ branch }) => branch)
    // A stable branch has the backports of other work too.
    const paths = new Set(commit.changes.map(([path]) => path))
    const isPart = ({ changes }: Candidate) =>
      changes.length === 0 ||
      changes.some(([path, , after]) => paths.has(path) || !this.landedBlobs.has(`${path} ${after}`))
    return found
      .sort(([a], [b]) => inTime(b!, a!))
      .slice(0, best === 0 ? 1 : undefined)
      .map((branch) => branch.filter(isPart))
  }

  /** The open commits at which a push left a branch that has one of `starts`. */
  private endsAfter(starts: Candidate[]): Candidate[] {
    const reached = new Set(starts.filter(({ number }) => this.open.has(number)))
    const ends: Candidate[] = []
    for (const commit of reached) {
      const next = this.children.get(commit.number)?.filter(({ number }) => this.open.has(number)) ?? []
      if (next.length === 0 || next.some(({ pushed }) => pushed !== commit.pushed)) ends.push(commit)
      if (reached.size < longestBranch + starts.length) for (const child of next) reached.add(child)
    }
    return ends
  }

  /** The open commits that `tips` reach without passing `excluded`. It stops soon after `longestBranch` of them. */
  private behind(tips: number[], excluded: Set<Candidate>): Candidate[] {
    const reached = new Set<Candidate>()
    const reach = (number: number) => {
      const commit = this.open.get(number)
      if (commit && !excluded.has(commit) && reached.size <= longestBranch) reached.add(commit)
    }
    tips.forEach(reach)
    for (const { parents } of reached) parents.forEach(reach)
    return [...reached]
  }

  /** On how many paths the commit has the blob that the branch ended with, or -1 if it is no squash of that branch. */
  private blobsInCommon({ changes }: Candidate, branch: Candidate[]): number {
    const members = new Map(branch.map((commit) => [commit.number, commit]))
    const net = new Map<number, { before: number; after: number }>()
    for (let commit = branch[0]; commit; commit = members.get(commit.parents[0]!)) {
      members.delete(commit.number)
      for (const [path, before, after] of commit.changes)
        net.set(path, { before, after: net.get(path)?.after ?? after })
    }
    // What a merge of the target branch brought in is not the branch's own.
    const left = new Set(
      branch.flatMap((commit) => (commit.parents.length > 1 ? [] : commit.changes.map(([path]) => path))),
    )
    let common = 0
    for (const [path, before, after] of changes) {
      const ended = net.get(path)
      if (!ended || (ended.after !== after && ended.before === before)) return -1
      common += Number(ended.after === after)
      left.delete(path)
    }
    const isIdle = (path: number, ended = net.get(path)) =>
      !ended || ended.before === ended.after || this.landedBlobs.has(`${path} ${ended.after}`)
    return [...left].every((path) => isIdle(path)) ? common : -1
  }
}

/** Where the target branch had changed every path, the paths alone prove little. So something else must name the branch. */
function isVouchedFor({ pushed, lines }: Candidate, branch: Candidate[]): boolean {
  if (pushed === null) return false
  const { deleted } = branch[0]!
  return (
    (deleted !== null && Math.abs(deleted - pushed) < deletedWithin) ||
    branch.some(({ title }) => lines.includes(title))
  )
}
