// `git subtree add --prefix=lib` merges a history whose files lie at the root of its own commits. This finds
// that prefix, so that those commits count for `lib/` and not for the host's folders of the same name. The same goes
// for a history that first moves all its files into `lib/`, and is then merged as it is.
import { grown } from './columns.ts'
import { firstParents, parentOf, reachable, walk } from './graph.ts'
import { type History, none } from './history.ts'
import type { Growth, Timeline } from './timeline.ts'

interface Import {
  /** The merge put all paths under this. */
  prefix: string
  /** Before that, the history had moved all its files into this folder. */
  folder: string
}

const inPlace: Import = { prefix: '', folder: '' }

export class ImportedPaths {
  private prefixes = new Map<number, Import>()
  private pathOf: Int32Array = new Int32Array(0)

  constructor(private readonly timeline: Timeline) {}

  /** The path of each change, with the prefix under which its commit was imported. Gives nothing after a later import. */
  update({ first, reached }: Growth): Int32Array | undefined {
    const { timeline } = this
    const { history, roots, starts, ends } = timeline
    if (first === 0) this.prefixes = prefixesOf(history, timeline)
    else if (reached.some((commit) => joinsHistories(timeline, commit))) return undefined
    const { pathOf: written } = history.changes
    if (![...this.prefixes.values()].some(({ prefix, folder }) => prefix || folder)) return written

    const pathOf = (this.pathOf = grown(this.pathOf, written.length))
    for (let commit = first; commit < roots.length; commit++) {
      const { prefix, folder } = this.prefixes.get(roots[commit]!) ?? inPlace
      const imported = (path: string) =>
        history.numberOf(prefix + (path.startsWith(folder) ? path : folder + path))
      for (let change = starts[commit]!; change < ends[commit]!; change++)
        pathOf[change] = prefix || folder ? imported(history.paths[written[change]!]!) : written[change]!
    }
    return pathOf
  }
}

function joinsHistories({ graph, roots }: Timeline, merge: number): boolean {
  const [ours, theirs] = [parentOf(graph, merge), parentOf(graph, merge, 2)]
  return ours !== undefined && theirs !== undefined && roots[ours] !== roots[theirs]
}

/** The prefix of each root commit, and so of each commit whose first-parent line ends there. The latest import wins. */
function prefixesOf(history: History, timeline: Timeline): Map<number, Import> {
  const { graph, roots, tips, onBranch } = timeline
  const prefixes = new Map(tips.map((tip) => [roots[tip]!, inPlace]))
  for (let merge = graph.length - 1; merge >= 0; merge--) {
    if (graph.countParents(merge) < 2 || !onBranch[merge] || !joinsHistories(timeline, merge)) continue
    const [ours, theirs] = graph.at(merge) as [number, number]
    if (prefixes.has(roots[theirs]!)) continue
    const found = prefixIn(history, timeline, merge, theirs)
    if (found === undefined) continue
    const host = prefixes.get(roots[ours]!) ?? inPlace
    const outer = host.prefix + ((found.prefix + found.folder).startsWith(host.folder) ? '' : host.folder)
    const prefix = { ...found, prefix: outer + found.prefix }
    prefixes.set(roots[theirs]!, prefix)
    // Further roots of the imported history get the prefix too, unless the host has them, which takes a long walk to tell.
    const further = walk(graph, [theirs]).filter(
      (commit) => roots[commit] === commit && !prefixes.has(commit),
    )
    const isOurs = further.length > 0 ? reachable(graph, [ours]) : []
    for (const root of further) if (!isOurs[root]) prefixes.set(root, prefix)
  }
  return prefixes
}

/** The prefix under which most of a merge's files have the content that they have in the merged commit. */
function prefixIn(
  history: History,
  { starts, ends, graph }: Timeline,
  merge: number,
  theirs: number,
): Import | undefined {
  const [{ paths }, { pathOf, blobOf, sourceOf }] = [history, history.changes]
  const [start, end] = [starts[merge]!, ends[merge]!]
  if (start === end) return undefined

  const tree = new Map<string, number>()
  const movedInto: string[] = []
  for (const commit of firstParents(graph, [theirs]).reverse()) {
    for (let change = starts[commit]!; change < ends[commit]!; change++) {
      const path = paths[pathOf[change]!]!
      if (blobOf[change] === 0) tree.delete(path)
      else tree.set(path, blobOf[change]!)
      const source = sourceOf[change] === none ? undefined : paths[pathOf[sourceOf[change]!]!]!
      if (source && path.endsWith(`/${source}`)) movedInto.push(path.slice(0, -source.length))
    }
  }
  const held = [...tree.keys()]
  const folder = [...new Set(movedInto)].findLast((one) => held.every((path) => path.startsWith(one))) ?? ''

  const votes = new Map<string, number>()
  let files = 0
  for (let change = start; change < end; change++) {
    if (blobOf[change] === 0) continue
    files++
    const path = paths[pathOf[change]!]!
    for (let cut = 0; cut < path.length; cut = path.indexOf('/', cut) + 1 || path.length) {
      const prefix = path.slice(0, cut)
      if (tree.get(path.slice(cut)) === blobOf[change]) votes.set(prefix, (votes.get(prefix) ?? 0) + 1)
    }
  }
  const prefix = [...votes].find(([, count]) => count > files / 2)?.[0]
  return prefix === undefined ? undefined : { prefix, folder }
}
