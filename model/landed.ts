// Whose push put each commit on the default branch.
import { rangesIn } from './ranges.ts'
import type { Timeline } from './timeline.ts'

/** An update of the default branch. `from` is empty where it created the branch. A sync's is no push. */
export type BranchPush = [time: number, from: string, to: string, pusher: string | null, isPush: number]

/** `pushes` are oldest first. A commit that was dropped and came back belongs to the later one. */
export function landedBy({ graph, numberOf }: Timeline, pushes: BranchPush[]): Map<number, BranchPush> {
  const landed = new Map<number, BranchPush>()
  if (pushes.length === 0) return landed
  const between = rangesIn(graph)
  for (const push of pushes) {
    const [, from, to] = push
    const [old, tip] = [numberOf(from), numberOf(to)]
    if (tip === undefined || (from && old === undefined)) continue
    for (const commit of between(tip, old === undefined ? [] : [old])) landed.set(commit, push)
  }
  return landed
}
