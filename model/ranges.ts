// Finds the commits of a range in time that grows with the range, and not with the history below it.
import { grown } from './columns.ts'
import { type AnyGraph, missing } from './graph.ts'

/**
 * For each commit, the length of its longest line of ancestors. So a commit ranks above all that it reaches. `known` has
 * those of the commits that the graph had before.
 */
function generationsOf(graph: AnyGraph, known: Int32Array): Int32Array {
  const generations = grown(known, graph.length)
  const isOpened = new Uint8Array(graph.length).fill(1, 0, known.length)
  const stack: number[] = []
  for (let next = known.length; next < graph.length; next++) {
    for (let commit: number | undefined = next; commit !== undefined; commit = stack.pop()) {
      let [most, unopened] = [0, missing]
      isOpened[commit] = 1
      for (const parent of graph.at(commit)!) {
        if (parent === missing) continue
        if (isOpened[parent]) most = Math.max(most, generations[parent]!)
        else unopened = parent
      }
      if (unopened === missing) generations[commit] ||= most + 1
      else stack.push(commit, unopened)
    }
  }
  return generations
}

/** Gives a function that lists what `git rev-list from ^not` would, in no order. The graph may grow. */
export function rangesIn(graph: AnyGraph): (from: number, not: number[]) => number[] {
  let generations: Int32Array = new Int32Array(0)
  return (from, not) => {
    if (generations.length < graph.length) generations = generationsOf(graph, generations)
    const isExcluded = new Map<number, boolean>()
    const waiting = new Map<number, number[]>()
    /** How many of the waiting commits are in the range so far. */
    let open = 0
    function reach(commit: number, excluded: boolean) {
      const before = isExcluded.get(commit)
      if (commit === missing || before === true || before === excluded) return
      isExcluded.set(commit, excluded)
      open += excluded ? -Number(before === false) : 1
      const generation = generations[commit]!
      if (before === undefined && !waiting.get(generation)?.push(commit)) waiting.set(generation, [commit])
    }
    for (const commit of not) reach(commit, true)
    reach(from, false)

    const range: number[] = []
    for (let generation = Math.max(...waiting.keys()); open > 0 && generation > 0; generation--) {
      for (const commit of waiting.get(generation) ?? []) {
        const excluded = isExcluded.get(commit)!
        if (!excluded) {
          range.push(commit)
          open--
        }
        for (const parent of graph.at(commit)!) reach(parent, excluded)
      }
    }
    return range
  }
}
