// Puts each file in a component, by the default rule.
//
// Invariant: a file's component follows from its latest path, and all its changes count there. So a component's commits
// are exactly those of its files.
//
// Example: api/a.ts is renamed to web/a.ts, and all its history counts for web. api/b.ts is renamed to vendor/b.ts, which
// takes no history along. That makes two files: api/b.ts, which is gone and counts for api, and vendor/b.ts.
import { isDeepStrictEqual } from 'node:util'
import { defaultRule, kindsIn, type Placement } from './components/default-rule.ts'
import { isSetAside, type Kind } from './components/kinds.ts'
import { manifestsOf, shippedTestPackages } from './components/packages.ts'
import type { File } from './components/paths.ts'
import type { Files } from './files.ts'
import { none } from './history.ts'
import type { Slice } from './slices.ts'
import type { Timeline } from './timeline.ts'

export class Placements {
  /** The default rule found too little, and took the top-level folders. */
  fellBack = false
  /** Each path that has a change, as the default rule wants it, and what the rule made of it. */
  private readonly described: File[] = []
  private placements: Placement[] = []
  /** For each path, its index in those two lists. */
  private readonly indexOf = new Map<number, number>()
  /** The packages that are named like tests and hold code. They decide the kind of every path. */
  private shipped: string[] = []
  private kindOf!: (path: string) => Kind
  /** For each file that went on as a test or as vendored code, its last path as code. And the other way round. */
  private readonly lastAsCode = new Map<number, number>()
  private readonly successors = new Map<number, number>()
  private pathOf: Int32Array = new Int32Array(0)

  /** `attributes` is the setting of that name. */
  constructor(
    private readonly timeline: Timeline,
    private readonly files: Files,
    private readonly attributes: string,
  ) {}

  /** What the default rule makes of a file whose latest path this is. */
  of(path: number): Placement {
    return this.placements[this.indexOf.get(path)!]!
  }

  /** As in `Files`, but a file ends where it moves from code into tests or vendored code. */
  fileOf(change: number): number {
    const file = this.files.fileOf[change]!
    return this.lastAsCode.size > 0 && this.lastAsCode.has(file) && this.isCode(change)
      ? this.lastAsCode.get(file)!
      : file
  }

  /** For a file that ended so, the file that it went on as. */
  successorOf(file: number): number | undefined {
    return this.successors.get(file)
  }

  /** Looks at a slice anew, and says whether the default rule had to run. Gives nothing if other paths' kinds have changed. */
  update(slice: Slice, pathOf: Int32Array): boolean | undefined {
    const { described, indexOf } = this
    this.pathOf = pathOf
    const isFirst = described.length === 0
    const fresh = describePaths(slice, this.timeline, pathOf, this.files)
    const before = slice.paths.map((path) => described[indexOf.get(path) ?? described.length])
    for (const path of slice.paths) {
      if (!indexOf.has(path)) indexOf.set(path, described.length)
      described[indexOf.get(path)!] = fresh[path]!
    }
    const differsIn = (isSame: (a: File, b: File) => boolean) =>
      isFirst || slice.paths.some((path, at) => !before[at] || !isSame(before[at], fresh[path]!))

    if (differsIn((a, b) => a.living === b.living)) {
      const shipped = shippedTestPackages(described, manifestsOf(described)).sort()
      if (isFirst) this.kindOf = kindsIn(described, this.attributes)
      else if (!isDeepStrictEqual(shipped, this.shipped)) return undefined
      this.shipped = shipped
    }
    this.endAtMovesAside(slice)
    for (const change of slice.changes) fresh[this.fileOf(change)]!.isLatest = true

    if (!differsIn(isDeepStrictEqual)) return false
    ;({ placements: this.placements, fellBack: this.fellBack } = defaultRule(described, this.kindOf))
    return true
  }

  private isCode(change: number): boolean {
    return this.kindOf(this.timeline.history.paths[this.pathOf[change]!]!) === 'code'
  }

  /** Gives the changes that a test or a vendored file had as code to a file of their own, under its last path as code. */
  private endAtMovesAside({ paths, changes }: Slice): void {
    const { commitOf, onBranch, graph, history } = this.timeline
    const [{ sourceOf }, { fileOf }] = [history.changes, this.files]
    const found = new Map<number, number>()
    for (const change of changes) {
      if (sourceOf[change] === none) continue
      const [source, file, commit] = [sourceOf[change]!, fileOf[change]!, commitOf[change]!]
      if (!onBranch[commit] || (graph.countParents(commit) > 1 && found.has(file))) continue
      if (isSetAside(this.kindOf(history.paths[file]!)) && this.isCode(source) && !this.isCode(change))
        found.set(file, this.pathOf[source]!)
    }
    for (const path of paths) for (const known of [this.lastAsCode, this.successors]) known.delete(path)
    for (const [file, path] of found) {
      this.lastAsCode.set(file, path)
      this.successors.set(path, file)
    }
    // A path has one row, so where another file now has it, the older changes are that one's.
    if (found.size > 0) for (const change of changes) this.successors.delete(fileOf[change]!)
  }
}

/** Gives each path of the slice at its own index. */
function describePaths(slice: Slice, timeline: Timeline, pathOf: Int32Array, { living }: Files) {
  const { commitOf, times, onBranch, graph, history } = timeline
  const { sourceOf } = history.changes
  const described: File[] = []
  for (const path of slice.paths) described[path] = newFile(history.paths[path]!, living[path] === 1)
  for (const change of slice.changes) {
    const commit = commitOf[change]!
    if (!onBranch[commit]) continue
    const file = described[pathOf[change]!]!
    const time = times[commit]!
    const isMerge = graph.countParents(commit) > 1
    // A merge sums up a whole branch after the fact, and can pair files that none of its commits did.
    if (isMerge && file.merged) continue
    if (!file.merged) file.added = time
    if (!file.living) file.removed = time
    file.merged = true
    if (sourceOf[change] !== none && !isMerge)
      described[pathOf[sourceOf[change]!]!]!.renamed = { to: file.path, time }
  }
  return described
}

const newFile = (path: string, living: boolean): File => ({
  path,
  living,
  merged: false,
  isLatest: false,
  added: -Infinity,
  removed: Infinity,
  renamed: undefined,
})
