// Works out the meaning of one repository's history. docs/design.md describes the steps.
import { defaultRule, type File } from './components/default-rule.ts'
import type { Kind } from './components/kinds.ts'
import { type Files, traceFiles } from './files.ts'
import { type History, none } from './history.ts'
import { changesOfMerges } from './merges.ts'
import { importedPaths } from './subtrees.ts'
import { type Branch, type Timeline, timelineOf } from './timeline.ts'
import { replayTrees } from './trees.ts'

export interface Model extends Timeline, Files {
  history: History
  /** The path that each change counts under. */
  pathOf: Int32Array
  /** Holds 1 for each change that a merge made itself. */
  mergeChanges: Uint8Array
  /** What the default rule makes of each path that has a change. */
  placements: Map<number, { component: string; kind: Kind }>
  /** The default rule found too little, and took the top-level folders. */
  fellBack: boolean
}

export function buildModel(history: History, branch: Branch): Model {
  const timeline = timelineOf(history, branch)
  const pathOf = importedPaths(history, timeline)
  const trees = replayTrees(timeline, pathOf, history.paths.length)
  const files = traceFiles(history, timeline, pathOf, trees)
  const mergeChanges = changesOfMerges(history, timeline, trees, files)

  const described = describePaths(history, timeline, pathOf, files)
  const { components, kinds, fellBack } = defaultRule([...described.values()])
  const placements = new Map(
    [...described.keys()].map((path, index) => [
      path,
      { component: components[index]!, kind: kinds[index]! },
    ]),
  )
  return { ...timeline, ...files, history, pathOf, mergeChanges, placements, fellBack }
}

/** Each path as the default rule wants it, in the order of their first changes. */
function describePaths(
  { paths, changes: { sourceOf } }: History,
  { starts, ends, onBranch, graph }: Timeline,
  pathOf: Int32Array,
  { living }: Files,
) {
  const described = new Map<number, File>()
  const fileAt = new Array<File | undefined>(paths.length).fill(undefined)
  for (let commit = 0; commit < starts.length; commit++) {
    for (let change = starts[commit]!; change < ends[commit]!; change++) {
      const path = pathOf[change]!
      let file = fileAt[path]
      if (!file) {
        file = fileAt[path] = { path: paths[path]!, living: living[path] === 1, merged: false, origins: [] }
        described.set(path, file)
      }
      file.merged ||= onBranch[commit] === 1
      // A merge's renames sum up a whole branch, and can pair files that none of its commits did.
      if (sourceOf[change] === none || graph[commit]!.length > 1) continue
      const origin = paths[pathOf[sourceOf[change]!]!]!
      if (!file.origins.includes(origin)) file.origins.push(origin)
    }
  }
  return described
}
