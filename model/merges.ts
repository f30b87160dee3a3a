// Finds the changes that were made in a merge commit itself. The facts hold no file's content, so where both
// sides changed a file, a person's edit cannot be told from git's automatic merge. That file counts only if the
// message lists it as a conflict.
//
// Example: only the branch changed a.ts. If the merge has the branch's a.ts, git took it, and it does not count. If
// the merge has any other new content there, a person edited it, and it counts.
import { type Files, withBlobOf } from './files.ts'
import { missing } from './graph.ts'
import { none } from './history.ts'
import type { Slice } from './slices.ts'
import type { Timeline } from './timeline.ts'
import type { Trees } from './trees.ts'

/** Sets `own` to 1 for each such change of the slice, and to 0 for the others. `onChanged` hears of the merges that differ. */
export function markOwnChanges(
  slice: Slice,
  { history, commitOf, rows, times, graph }: Timeline,
  trees: Trees,
  { fileOf, hasMoved }: Files,
  own: Uint8Array,
  onChanged: (commit: number) => void,
): void {
  const [{ paths }, { pathOf, blobOf }] = [history, history.changes]
  const timeOf = (change: number) => times[commitOf[change]!]!
  const blobAt = (change: number) => (change === none ? 0 : blobOf[change]!)

  /** The change that first made this content, where merges have only passed it on. */
  function originOf(change: number): number {
    for (let steps = 0; steps < 100; steps++) {
      const taken = withBlobOf(change, trees.theirs(change) ?? [], blobOf)
      if (taken === undefined) break
      change = taken
    }
    return change
  }

  /** Whether `later` was made on top of `earlier`, so that a merge of the two would simply take it. */
  function follows(later: number, earlier: number): boolean {
    const origin = originOf(earlier)
    for (let change = later; change !== none; change = trees.previous[change]!) {
      if (timeOf(change) < timeOf(origin)) break
      if (blobOf[change] === blobOf[origin] && originOf(change) === origin) return true
    }
    return false
  }

  function isOwn(change: number, conflicts: readonly string[]): boolean {
    const others = trees.theirs(change)!
    if (others.some((other) => blobAt(other) === blobOf[change])) {
      // Git takes one side's version by itself. But if no other side ever had the file, a person deleted it.
      return blobOf[change] === 0 && others.every((other) => other === none) && !hasMoved[fileOf[change]!]
    }
    if (conflicts.includes(paths[pathOf[change]!]!)) return true
    const versions = [trees.previous[change]!, ...others]
    const present = versions.filter((version) => blobAt(version) !== 0)
    // A side that lacks the path may have changed the file under another name.
    if (present.length > 0 && present.length < versions.length && hasMoved[fileOf[change]!]) return false
    return (
      present.length === 0 ||
      present.some((newest) =>
        present.every((other) => blobOf[other] === blobOf[newest] || follows(newest, other)),
      )
    )
  }

  for (const change of slice.changes) {
    const commit = commitOf[change]!
    if (graph.countParents(commit) < 2 || graph.at(commit).includes(missing)) continue
    const mark = Number(isOwn(change, history.detailsOf(rows[commit]!).conflicts))
    if (mark !== own[change]) onChanged(commit)
    own[change] = mark
  }
}
