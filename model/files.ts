// Decides which changes are to one file, across renames and merges. A file goes by its latest path.
import type { History } from './history.ts'
import type { Timeline } from './timeline.ts'
import { none, type Trees } from './trees.ts'

export interface Files {
  /** For each change, the latest path of its file. */
  fileOf: Int32Array
  /** Holds 1 for each path that a tip has. */
  living: Uint8Array
  /** The files that have had another path. */
  moved: Set<number>
}

export function traceFiles(history: History, timeline: Timeline, pathOf: Int32Array, trees: Trees): Files {
  const { groups, renames } = groupChanges(history, pathOf, trees)

  // A group that no tip has ends under the name that its last rename gave it, best on the default branch.
  const names = new Int32Array(pathOf.length)
  const ranks = new Uint8Array(pathOf.length)
  const ordered = [...timeline.commits.keys()].sort(
    (a, b) =>
      timeline.commits[a]!.time - timeline.commits[b]!.time || timeline.depths[a]! - timeline.depths[b]!,
  )
  for (const commit of ordered) {
    const { start, end } = timeline.commits[commit]!
    for (let change = start; change < end; change++) {
      const group = groups.find(change)
      const rank = 2 * timeline.onBranch[commit]! + Number(renames.has(change))
      if (rank < ranks[group]!) continue
      ranks[group] = rank
      names[group] = pathOf[change]!
    }
  }

  const living = new Uint8Array(history.paths.length)
  const groupAt = new Int32Array(history.paths.length).fill(none)
  const byPath = (a: number, b: number) => (history.paths[pathOf[a]!]! < history.paths[pathOf[b]!]! ? 1 : -1)
  for (const change of trees.atTips.filter((change) => history.blobOf[change] !== 0).sort(byPath)) {
    const [path, group] = [pathOf[change]!, groups.find(change)]
    living[path] = 1
    groupAt[path] = group
    names[group] = path
  }

  // Two branches can move a file to two places, and their merge keep both. Each is then a file of its own.
  const fileOf = pathOf.map((path, change) => {
    const group = groups.find(change)
    return groupAt[path] === group ? path : names[group]!
  })
  return { fileOf, living, moved: new Set(fileOf.filter((file, change) => file !== pathOf[change])) }
}

/** Joins each change with the one whose file it goes on with. `renames` are those that gave a file a new path. */
function groupChanges({ paths, blobOf, sourceOf }: History, pathOf: Int32Array, { previous, theirs }: Trees) {
  const groups = new DisjointSets(pathOf.length)
  const renames = new Set<number>()
  const exists = (change: number) => change !== none && blobOf[change] !== 0
  const firstAt = new Int32Array(paths.length).fill(none)

  // A path that was renamed away is free for another file. A file that was deleted can come back.
  const vacated = new Set(sourceOf.values())
  const wasVacated = (deletion: number): boolean =>
    vacated.has(deletion) || (theirs(deletion)?.some((other) => vacated.has(other)) ?? false)

  pathOf.forEach((path, change) => {
    const before = previous[change]!
    const merged = blobOf[change] === 0 ? undefined : theirs(change)?.filter(exists)
    const taken = merged?.find((other) => blobOf[other] === blobOf[change])
    const source = sourceOf.get(change)

    if (taken !== undefined) groups.join(change, taken)
    else if (exists(before)) groups.join(change, before)
    else if (merged?.length) groups.join(change, merged[0]!)
    else if (source !== undefined) {
      groups.join(change, source)
      renames.add(change)
    } else if (before !== none) {
      if (!wasVacated(before)) groups.join(change, before)
    } else if (firstAt[path] !== none) {
      // Branches that each add a path, as cherry-picks and rebases do, mean the same file.
      groups.join(change, firstAt[path]!)
    } else firstAt[path] = change
  })
  return { groups, renames }
}

/** Union-find over the numbers from 0. */
class DisjointSets {
  private readonly parents: Int32Array

  constructor(size: number) {
    this.parents = new Int32Array(size).map((_, item) => item)
  }

  find(item: number): number {
    const { parents } = this
    while (parents[item] !== item) item = parents[item] = parents[parents[item]!]!
    return item
  }

  join(item: number, other: number): void {
    this.parents[this.find(item)] = this.find(other)
  }
}
