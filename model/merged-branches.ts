// Groups commits into the changes that `--merges` counts: a merge stands for the branch that it brought in.
//
// Invariant: a commit is in one change at most, the first that reaches it. So a push only adds changes, as long as the
// old tip is on the line that is followed from the new one.
//
// That line is the first parents, except at a pull: a merge that brings the main line into someone's own work, which
// then becomes the main line. A pull is no change. The line goes on through both of its parents, the second one first.
//
// Example: main is A, P, Q, where P and Q merge pull requests. Someone commits X on A, pulls, and pushes the merge M,
// whose parents are X and Q. By first parents, M would be one change that holds both P and Q. Here the changes are A,
// P, Q and X.
import { grown, integers } from './columns.ts'
import { type AnyGraph, missing, walk } from './graph.ts'
import type { Growth, Timeline } from './timeline.ts'

/** Git's name for the branch that `git pull` merges. */
const upstream = '@{upstream}'

/** Git leaves "into NAME" out of a message for these, and a repository may have renamed the one to the other. */
const isMain = (name: string) => name === 'main' || name === 'master'

/** What git, GitHub and Bitbucket write when they bring a branch up to date. Nobody pushes to a git:// address. */
const pullSubjects = [
  /^Merge (?:remote(?:-tracking)? )?(?:branch|commit) '(?:refs\/)?(?:remotes\/)?(?<remote>origin|upstream)\/(?<name>[^']+)'(?: into (?<into>\S+))?$/,
  /^Merge branch '(?:[\w.-]+:)?(?<name>[^']+)'(?<remote> of (?!git:)\S+)?(?: into (?<into>[^'\s]\S*))?$/,
  /^Merged (?<name>\S+) into (?<into>\S+)$/,
]

/** The branch that a merge's subject says it took: a name, `@{upstream}` for its own branch on a remote, or ''. */
export function sourceBranchIn(subject: string): string {
  if (!subject.startsWith('Merge')) return ''
  for (const pattern of pullSubjects) {
    const { name, remote, into } = pattern.exec(subject.trimEnd())?.groups ?? {}
    if (name) return remote && (into ? into === name : isMain(name)) ? upstream : name
  }
  return ''
}

/** The changes of the default branch. */
export class MergedBranches {
  /** For each commit, the one that stands for its change, or `missing` if it is in none. */
  heads: Int32Array = new Int32Array(0)
  private seen: Uint8Array = new Uint8Array(0)
  private readonly pulls = new Set<number>()
  private readonly main

  /** `pastTips` are the commits at which the branch has stood. More may be added. */
  constructor(
    private readonly timeline: Timeline,
    defaultRef: string | null,
    private readonly pastTips: Set<number>,
  ) {
    this.main = defaultRef?.replace('refs/heads/', '') ?? 'main'
  }

  readonly isPull = (commit: number) =>
    this.timeline.graph.countParents(commit) === 2 && this.pulls.has(commit)

  /** `newTips` were added to `pastTips` since the last update. */
  update({ first, lastTip }: Growth, newTips: Set<number>, onChanged: (commit: number) => void): void {
    const { graph, newestTips } = this.timeline
    let isSound = true
    const hasOldTip = [...newTips].some((tip) => tip < first)
    for (let commit = hasOldTip ? 0 : first; commit < graph.length; commit++) {
      if (graph.countParents(commit) !== 2) continue
      if (commit < first && !graph.at(commit).some((parent) => newTips.has(parent))) continue
      if (this.looksLikePull(commit) === this.pulls.has(commit)) continue
      if (!this.pulls.delete(commit)) this.pulls.add(commit)
      onChanged(commit)
      isSound &&= !this.seen[commit]
    }

    // The changes so far stand if the walk from the new tip would come to the old one before any other.
    const follow = (commit: number) => graph.at(commit)[Number(this.isPull(commit))] ?? missing
    let reached = first === 0 ? missing : newestTips[0]!
    for (let left = graph.length; left > 0 && reached !== missing && !this.seen[reached]; left--)
      reached = follow(reached)
    const isExtended = isSound && reached === lastTip
    const before = grown(this.heads, graph.length, missing)
    this.heads = isExtended ? before : new Int32Array(graph.length).fill(missing)
    this.seen = isExtended ? grown(this.seen, graph.length) : new Uint8Array(graph.length)
    for (const commits of mergedBranches(graph, newestTips, this.isPull, this.seen))
      for (const commit of commits) this.heads[commit] = commits[0]!
    if (!isExtended) this.heads.forEach((head, commit) => head !== before[commit] && onChanged(commit))
  }

  /** Tells a pull by its subject, or by the pushes to the default branch. */
  private looksLikePull(merge: number): boolean {
    const { graph, roots, rows, history } = this.timeline
    if (graph.at(merge).includes(missing)) return false
    const [ours, theirs] = graph.at(merge) as [number, number]
    // Another project has a main branch too, and merging it in is a change.
    if (roots[ours] !== roots[theirs]) return false
    if (this.pastTips.has(theirs) && !this.pastTips.has(ours)) return true
    const source = history.detailsOf(rows[merge]!).sourceBranch
    return source === upstream || source === this.main || (isMain(source) && isMain(this.main))
  }
}

/**
 * The changes behind `tips`, oldest first, without what `seen` marks. Each is a list of commits, the first of which
 * stands for it. All that the tips reach gets marked.
 */
export function* mergedBranches(
  graph: AnyGraph,
  tips: number[],
  isPull: (commit: number) => boolean,
  seen: Uint8Array = new Uint8Array(graph.length),
): Generator<number[]> {
  const isOpened = new Uint8Array(graph.length)
  // It grows as deep as the history is long.
  const stack = integers()
  for (const tip of tips.toReversed()) stack.push(tip)
  while (stack.length > 0) {
    const commit = stack.at(stack.length - 1)
    const parents = graph.at(commit)!
    if (!seen[commit] && !isOpened[commit]) {
      isOpened[commit] = 1
      for (const parent of parents.slice(0, isPull(commit) ? 2 : 1))
        if (parent !== missing) stack.push(parent)
      continue
    }
    stack.pop()
    const brought = walk(graph, [commit], seen)
    // A merge that brings nothing is a pull, or its branch has come in by another way.
    const fewest = parents.length > 1 && !parents.includes(missing) ? 2 : 1
    if (brought.length >= fewest) yield brought
  }
}

/** For each commit, the one that stands for its change, or `missing` if it is in none. */
export function countsAs(graph: AnyGraph, changes: Iterable<number[]>): Int32Array {
  const heads = new Int32Array(graph.length).fill(missing)
  for (const commits of changes) for (const commit of commits) heads[commit] = commits[0]!
  return heads
}
