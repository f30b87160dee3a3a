// Numbers a history's commits, and holds their graph and the default branch.
//
// Invariant: a commit keeps its number. Those that come together are numbered by time, after all that came before. So a
// rule that asks which commit is the later must use `compare`, and never the numbers.
//
// Example: A and C were committed on Monday and Friday, and are 0 and 1. A branch is merged whose commit B is from
// Tuesday. B becomes 2, and the rows of A and C stay as they are. A build from nothing would make B 1 and C 2.
import { type Branch, type Gaps, gapsOn, tipsOf } from './branch.ts'
import { grown } from './columns.ts'
import { firstParents, missing, PackedGraph, traceLineages, walk } from './graph.ts'
import type { History } from './history.ts'

/** What one update did. */
export interface Growth {
  /** The number of the first new commit. */
  first: number
  /** The tip before the update. */
  lastTip: number
  /** The commits that came to the default branch. The first update lists none, here and below. */
  reached: number[]
  /** Those that came to the tip's first-parent line, or left it. */
  relined: number[]
}

export class Timeline {
  readonly graph: PackedGraph
  /** For each commit, its row in the history, its time, and its changes from `starts` up to `ends`. */
  rows: Int32Array = new Int32Array(0)
  times: Float64Array = new Float64Array(0)
  starts: Int32Array = new Int32Array(0)
  ends: Int32Array = new Int32Array(0)
  /** For each commit, the root of its first-parent line, and how many commits that line has. */
  roots: Int32Array = new Int32Array(0)
  depths: Int32Array = new Int32Array(0)
  /** These hold 1 for each commit on the default branch, and on the first-parent line of a tip. */
  onBranch: Uint8Array = new Uint8Array(0)
  onLine: Uint8Array = new Uint8Array(0)
  /** For each change, its commit. */
  commitOf: Int32Array = new Int32Array(0)
  tips: number[] = []
  /** The commits that have no parent, and those with one that is not stored. */
  readonly parentless: number[] = []
  readonly incomplete: number[] = []
  gaps: Gaps = { hasGap: false, cutOff: 0 }
  /** By the number of an id in the history. */
  private numbers: Int32Array = new Int32Array(0)

  constructor(readonly history: History) {
    this.graph = new PackedGraph(history.size + (history.size >> 2))
  }

  /** The number of the commit with this id, if it is stored. */
  readonly numberOf = (id: string): number | undefined => {
    const number = this.numbers[this.history.findId(id) ?? -1]
    return number === missing ? undefined : number
  }

  idOf(commit: number): string {
    return this.history.ids.keyOf(this.history.idOf.at(this.rows[commit]!)).toString('hex')
  }

  /** Sorts commits oldest first, in the same way however they were numbered. */
  readonly compare = (a: number, b: number) => this.compareRows(this.rows[a]!, this.rows[b]!)

  /** Where HEAD names no branch, the newest branch comes first, since it has most likely merged the others. */
  get newestTips(): number[] {
    return this.tips.toSorted(this.compare).reverse()
  }

  /** The commit before this one on its first-parent line, or `missing`. */
  lineParentOf(commit: number): number {
    return this.roots[commit] === commit ? missing : this.graph.firstParentOf(commit)
  }

  /**
   * Takes in the history's new commits, and where the branch stands now. After the first time it gives nothing, and is
   * of no more use, if a gap was filled, the branch lost a commit, or it has no one tip.
   */
  update(branch: Branch): Growth | undefined {
    const { graph, tips: before } = this
    const [first, lastTip] = [graph.length, before[0] ?? missing]
    if (!this.append()) return undefined
    const tips = (this.tips = branch.tips ? tipsOf(this.numberOf, branch) : [...this.rows.keys()].slice(-1))
    const reached = walk(graph, branch.tips ? tips : [...this.rows.keys()], this.onBranch)
    const relined = firstParents(graph, tips, this.onLine)
    this.gaps = gapsOn(this, branch)
    if (first === 0) return { first, lastTip, reached: [], relined: [] }

    if (!branch.tips || tips.length !== 1 || before.length !== 1) return undefined
    if (this.roots[tips[0]!] !== this.roots[lastTip]) return undefined
    if (tips[0] !== lastTip && !reached.some((commit) => graph.at(commit).includes(lastTip))) return undefined
    // After a pull, the new line leaves the old one below its tip.
    const joint = relined.length > 0 ? this.lineParentOf(relined.at(-1)!) : tips[0]!
    for (let commit = lastTip; commit !== joint && commit !== missing; commit = this.lineParentOf(commit)) {
      this.onLine[commit] = 0
      relined.push(commit)
    }
    return { first, lastTip, reached, relined }
  }

  private compareRows(a: number, b: number): number {
    const { times, ids, idOf } = this.history
    return times.at(a) - times.at(b) || ids.compare(idOf.at(a), idOf.at(b))
  }

  /** Says no if a new commit is the parent of an old one. */
  private append(): boolean {
    const { history, graph } = this
    const [first, { size }, knownIds] = [graph.length, history, this.numbers.length]
    const rows = Array.from({ length: size - first }, (_, at) => first + at).sort((a, b) =>
      this.compareRows(a, b),
    )
    if (rows.some((row) => history.idOf.at(row) < knownIds)) return false

    for (const name of ['rows', 'starts', 'ends', 'roots', 'depths'] as const)
      this[name] = grown(this[name], size)
    for (const name of ['onBranch', 'onLine'] as const) this[name] = grown(this[name], size)
    this.times = grown(this.times, size)
    this.numbers = grown(this.numbers, history.ids.length, missing)
    this.commitOf = grown(this.commitOf, history.starts.at(size))
    const { numbers, commitOf } = this
    rows.forEach((row, at) => {
      const [commit, start, end] = [first + at, history.starts.at(row), history.starts.at(row + 1)]
      numbers[history.idOf.at(row)] = commit
      this.rows[commit] = row
      this.times[commit] = history.times.at(row)
      this.starts[commit] = start
      this.ends[commit] = end
      for (let change = start; change < end; change++) commitOf[change] = commit
    })
    for (const row of rows) {
      const parents = history.parentsOf(row)
      for (let nth = 0; nth < parents.length; nth++) parents[nth] = numbers[parents[nth]!]!
      if (parents.length === 0) this.parentless.push(graph.length)
      if (parents.includes(missing)) this.incomplete.push(graph.length)
      graph.push(parents)
    }
    traceLineages(graph, first, this)
    return true
  }
}
