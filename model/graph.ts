// A repository's commits and their parents, for the walks that SQL is poor at. A commit is its number in the model.
import { integers } from './columns.ts'

/** The parents of each commit. One that is not stored is `missing`. */
export type Graph = number[][]

export const missing = -1

/** The same in two columns, for the models that stay in memory. It takes an eighth of the room. */
export class PackedGraph {
  private readonly parents
  /** A commit's parents go from its start up to the next commit's. */
  private readonly starts

  /** It starts with room for so many commits. */
  constructor(room: number) {
    this.parents = integers(2 * room)
    this.starts = integers(room + 1)
    this.starts.push(0)
  }

  get length(): number {
    return this.starts.length - 1
  }

  at(commit: number): number[] {
    const start = this.starts.at(commit)
    const parents = new Array<number>(this.countParents(commit))
    for (let nth = 0; nth < parents.length; nth++) parents[nth] = this.parents.at(start + nth)
    return parents
  }

  countParents(commit: number): number {
    return this.starts.at(commit + 1) - this.starts.at(commit)
  }

  /** Only for a commit that has a parent. */
  firstParentOf(commit: number): number {
    return this.parents.at(this.starts.at(commit))
  }

  push(parents: number[]): void {
    for (const parent of parents) this.parents.push(parent)
    this.starts.push(this.parents.length)
  }
}

export type AnyGraph = Graph | PackedGraph

/** A commit's parent, counted from 1. */
export function parentOf(graph: AnyGraph, commit: number, nth = 1): number | undefined {
  const parent = graph.at(commit)![nth - 1]
  return parent === missing ? undefined : parent
}

/** Marks all that `from` reaches, without passing what is already marked, and returns the newly marked. */
export function walk(
  graph: AnyGraph,
  from: number[],
  marks: Uint8Array = new Uint8Array(graph.length),
): number[] {
  const reached: number[] = []
  const reach = (commit: number) => {
    if (commit === missing || marks[commit]) return
    marks[commit] = 1
    reached.push(commit)
  }
  from.forEach(reach)
  for (const commit of reached) for (const parent of graph.at(commit)!) reach(parent)
  return reached
}

/** Holds 1 for each commit that `from` reaches. */
export function reachable(graph: AnyGraph, from: number[]): Uint8Array {
  const marks = new Uint8Array(graph.length)
  walk(graph, from, marks)
  return marks
}

/** The first-parent line from each tip, newest first, up to what is marked. It marks the commits that it lists. */
export function firstParents(
  graph: AnyGraph,
  tips: number[],
  marks: Uint8Array = new Uint8Array(graph.length),
) {
  const line: number[] = []
  for (const tip of tips) followFirstParents(graph, tip, marks, line)
  return line
}

function followFirstParents(graph: AnyGraph, tip: number, marks: Uint8Array, line: number[]): void {
  for (let commit = tip; commit !== missing && !marks[commit]; commit = parentOf(graph, commit) ?? missing) {
    marks[commit] = 1
    line.push(commit)
  }
}

/** Fills in, for each commit from `first` on, the root of its first-parent line, and how many commits that line has. */
export function traceLineages(
  graph: AnyGraph,
  first: number,
  { roots, depths }: Record<'roots' | 'depths', Int32Array>,
) {
  const done = new Uint8Array(graph.length).fill(1, 0, first)
  const line: number[] = []
  for (let tip = first; tip < graph.length; tip++) {
    followFirstParents(graph, tip, done, line)
    for (let commit; (commit = line.pop()) !== undefined;) {
      const parent = parentOf(graph, commit)
      // Git's commits cannot form a circle, but forged events can. One commit of the circle then counts as a root.
      const isRoot = parent === undefined || depths[parent] === 0
      roots[commit] = isRoot ? commit : roots[parent]!
      depths[commit] = isRoot ? 1 : depths[parent]! + 1
    }
  }
}
