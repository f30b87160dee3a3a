// Decides which changes are to one file, across renames and merges. A file goes by its latest path.
//
// Invariant: each change is in one group, with the earlier change that it continues. A group is a file.
//
// Example: a.ts is added, renamed to b.ts and edited, and then a new a.ts is added. The first three are changes to
// the file b.ts. The last starts another file, because the rename left the path a.ts free.
import { grown } from './columns.ts'
import { none } from './history.ts'
import type { Slice } from './slices.ts'
import type { Timeline } from './timeline.ts'
import type { Trees } from './trees.ts'

export class Files {
  /** For each change, the latest path of its file. */
  fileOf: Int32Array = new Int32Array(0)
  /** Holds 1 for each path that a tip has. */
  living: Uint8Array = new Uint8Array(0)
  /** Holds 1 for each file that has had another path. */
  hasMoved: Uint8Array = new Uint8Array(0)
  /** For each path of the slice that is being traced, the group that a tip has there. */
  private groupAt: Int32Array = new Int32Array(0)

  constructor(
    private readonly timeline: Timeline,
    private readonly trees: Trees,
  ) {}

  /** Works out the files of a slice anew. */
  trace(slice: Slice, pathOf: Int32Array): void {
    const { timeline, trees } = this
    const { paths, changes } = timeline.history
    const living = (this.living = grown(this.living, paths.length))
    const hasMoved = (this.hasMoved = grown(this.hasMoved, paths.length))
    for (const path of slice.paths) living[path] = hasMoved[path] = 0
    // Until the last step, this column holds each change's group.
    const groupOf = (this.fileOf = grown(this.fileOf, pathOf.length))
    const renames = groupChanges(slice, changes, pathOf, trees, groupOf)

    // Of several paths that the tips have for one group, the first in the alphabet names it.
    const livingNames = new Map<number, number>()
    const groupAt = (this.groupAt = grown(this.groupAt, paths.length))
    for (const path of slice.paths) groupAt[path] = none
    for (const tip of timeline.tips) {
      const tree = trees.treeAt(tip)
      for (const path of slice.paths) {
        const change = tree[path]!
        if (change === none || changes.blobOf[change] === 0) continue
        const group = groupOf[change]!
        living[path] = 1
        groupAt[path] = group
        const name = livingNames.get(group)
        if (name === undefined || paths[path]! < paths[name]!) livingNames.set(group, path)
      }
    }

    // Two branches can move a file to two places, and their merge keep both. Each is then a file of its own.
    const elsewhere = slice.changes.filter((change) => groupAt[pathOf[change]!] !== groupOf[change])
    const namers = lastNamersOf(elsewhere, timeline, groupOf, renames)
    for (const change of slice.changes) {
      const path = pathOf[change]!
      const group = groupOf[change]!
      const file = groupAt[path] === group ? path : (livingNames.get(group) ?? pathOf[namers.get(group)!]!)
      this.fileOf[change] = file
      if (file !== path) hasMoved[file] = 1
    }
  }
}

/** The change that names each group if no tip has its file: the latest, preferring the default branch and then renames. */
function lastNamersOf(changes: Int32Array, timeline: Timeline, groupOf: Int32Array, renames: Set<number>) {
  const { commitOf, times, depths, onBranch } = timeline
  const { sourceOf } = timeline.history.changes
  const rankOf = (change: number) =>
    2 * onBranch[commitOf[change]!]! + Number(sourceOf[change] !== none && renames.has(change))
  const namers = new Map<number, number>()
  for (const change of changes) {
    const namer = namers.get(groupOf[change]!)
    if (namer !== undefined) {
      const [commit, other, lead] = [commitOf[change]!, commitOf[namer]!, rankOf(change) - rankOf(namer)]
      // Of two commits made in the same second, the one with more first-parent ancestors is the later.
      if (lead < 0 || (lead === 0 && times[commit] === times[other] && depths[commit]! < depths[other]!))
        continue
    }
    namers.set(groupOf[change]!, change)
  }
  return namers
}

/** Joins each change with the previous change to its file, in `groupOf`. Returns those that gave a file a new path. */
function groupChanges(
  { changes }: Slice,
  { blobOf, sourceOf }: Record<'blobOf' | 'sourceOf', Int32Array>,
  pathOf: Int32Array,
  { previous, theirs }: Trees,
  groupOf: Int32Array,
): Set<number> {
  // Union-find: a change points at another of its group, and the one that stands for the group at itself.
  function find(change: number): number {
    while (groupOf[change] !== change) change = groupOf[change] = groupOf[groupOf[change]!]!
    return change
  }
  const join = (change: number, other: number) => void (groupOf[find(change)] = find(other))
  const exists = (change: number) => change !== none && blobOf[change] !== 0
  const [renames, firstAt] = [new Set<number>(), new Map<number, number>()]

  // A path that was renamed away is free for another file. A file that was deleted can come back.
  const vacated = new Set<number>()
  for (const change of changes) {
    groupOf[change] = change
    if (sourceOf[change] !== none) vacated.add(sourceOf[change]!)
  }
  const wasVacated = (deletion: number): boolean =>
    vacated.has(deletion) || (theirs(deletion)?.some((other) => vacated.has(other)) ?? false)

  for (const change of changes) {
    const path = pathOf[change]!
    const before = previous[change]!
    const source = sourceOf[change]!
    const others = blobOf[change] === 0 ? undefined : theirs(change)
    const continued =
      (others && withBlobOf(change, others, blobOf)) ?? (exists(before) ? before : others?.find(exists))

    if (continued !== undefined) join(change, continued)
    else if (source !== none) {
      join(change, source)
      renames.add(change)
    } else if (before !== none) {
      if (!wasVacated(before)) join(change, before)
    } else if (firstAt.has(path)) {
      // Branches that each add a path, as cherry-picks and rebases do, mean the same file.
      join(change, firstAt.get(path)!)
    } else firstAt.set(path, change)
  }
  for (const change of changes) groupOf[change] = find(change)
  return renames
}

/** The first of `others` that has this change's content. */
export function withBlobOf(change: number, others: number[], blobOf: Int32Array): number | undefined {
  for (const other of others) if (other !== none && blobOf[other] === blobOf[change]) return other
  return undefined
}
