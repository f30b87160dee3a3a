// A commit's tree is the replay of the changes along its first-parent line. One pass over all those lines finds
// what each change replaced, what each merge's other parents had at its paths, and which files are living.
import { missing } from './graph.ts'
import type { Timeline } from './timeline.ts'

/** Stands for a change where a tree never had the path. */
export const none = -1
const unset = -2

export interface Trees {
  /** For each change, the one before it to the same path on its first-parent line. That may be a deletion. */
  previous: Int32Array
  /** For a change of a merge, the latest change to its path in each other parent that is stored. */
  theirs: (change: number) => number[] | undefined
  /** The latest change to each path at each tip. */
  atTips: number[]
}

export function replayTrees(timeline: Timeline, pathOf: Int32Array, pathCount: number): Trees {
  const { commits, graph, roots, tips } = timeline
  const children = new Lists(commits.length)
  const mergedBy = new Lists(commits.length)
  graph.forEach((parents, commit) => {
    if (roots[commit] !== commit) children.add(parents[0]!, commit)
    for (let nth = 1; nth < parents.length; nth++)
      if (parents[nth] !== missing) mergedBy.add(parents[nth]!, commit)
  })

  // Nearly every merge has one other parent, which then needs no list.
  const [firstOther, furtherOthers] = [new Int32Array(pathOf.length).fill(unset), new Map<number, number[]>()]
  const theirs = (change: number) =>
    firstOther[change] === unset ? undefined : [firstOther[change]!, ...(furtherOthers.get(change) ?? [])]
  const trees: Trees = { previous: new Int32Array(pathOf.length), theirs, atTips: [] }
  const tree = new Int32Array(pathCount).fill(none)
  const isTip = new Set(tips)

  function enter(commit: number): void {
    for (let change = commits[commit]!.start; change < commits[commit]!.end; change++) {
      trees.previous[change] = tree[pathOf[change]!]!
      tree[pathOf[change]!] = change
    }
    for (const merge of mergedBy.of(commit)) {
      for (let change = commits[merge]!.start; change < commits[merge]!.end; change++) {
        const other = tree[pathOf[change]!]!
        if (firstOther[change] === unset) firstOther[change] = other
        else furtherOthers.set(change, [...(furtherOthers.get(change) ?? []), other])
      }
    }
    if (isTip.has(commit)) for (const change of tree) if (change !== none) trees.atTips.push(change)
  }

  function leave(commit: number): void {
    for (let change = commits[commit]!.end - 1; change >= commits[commit]!.start; change--)
      tree[pathOf[change]!] = trees.previous[change]!
  }

  // A line can be a million commits long, which is too deep for recursion. `~commit` says to leave it.
  const stack = [...new Set(roots)]
  for (let step; (step = stack.pop()) !== undefined;) {
    if (step < 0) {
      leave(~step)
      continue
    }
    enter(step)
    stack.push(~step)
    for (const child of children.of(step)) stack.push(child)
  }
  return trees
}

/** A list of numbers for each commit. Most are empty, and take no memory. */
class Lists {
  private readonly lists: (number[] | undefined)[]

  constructor(length: number) {
    this.lists = new Array<undefined>(length)
  }

  add(commit: number, item: number): void {
    if (!this.lists[commit]?.push(item)) this.lists[commit] = [item]
  }

  of(commit: number): number[] {
    return this.lists[commit] ?? []
  }
}
