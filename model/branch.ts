// Which commits are on the default branch: those that its tip reaches through stored commits.
//
// A gap is a commit of the branch that is not stored, as behind a shallow clone's boundary or after `--no-backfill`.
// The walk ends there. Nothing says what lies behind a gap, so stored commits that may are counted for a notice.
//
// Example: main is A-B-C-D-E, and a topic branch has T on top of D. One shallow clone brought A and B, and a later one
// D, E and T. So D and E are on the branch, C is a gap, and A and B are cut off. T is not, since it comes after C.
import { groupBy } from '../runtime/group.ts'
import { missing, type PackedGraph } from './graph.ts'
import type { History } from './history.ts'

/** What the facts say of the default branch. */
export interface Branch {
  /** The id of its tip or, where HEAD names no branch, of every branch's. Null if unknown: every commit then counts. */
  tips: string[] | null
  /** Where the branch stood before. These count in place of a tip that is still on its way. */
  standIns?: string[]
  /** The commits that are known and have no row all existed by this second. */
  awaitedSince?: number
}

export interface Gaps {
  hasGap: boolean
  /** How many stored commits may lie behind a gap. */
  cutOff: number
}

type NumberOf = (id: string) => number | undefined

interface Numbered {
  history: History
  numberOf: NumberOf
  /** For each commit, its row in the history, and 1 if it is on the branch. */
  rows: Int32Array
  onBranch: Uint8Array
  graph: PackedGraph
  /** The commits with a parent that is not stored. */
  incomplete: number[]
}

/** The stored commits from which the branch is walked. */
export function tipsOf(numberOf: NumberOf, { tips, standIns = [] }: Branch): number[] {
  const isLacking = tips?.some((id) => numberOf(id) === undefined)
  return [...new Set([...(tips ?? []), ...(isLacking ? standIns : [])].flatMap((id) => numberOf(id) ?? []))]
}

export function gapsOn(
  { history, numberOf, rows, onBranch, graph, incomplete }: Numbered,
  branch: Branch,
): Gaps {
  if (!branch.tips) return { hasGap: false, cutOff: 0 }
  const lacking = branch.tips.filter((id) => numberOf(id) === undefined)

  // Each gap by its number in `ids`, and the time of the newest commit that follows one.
  const gaps = new Set(lacking.map((id) => history.findId(id) ?? missing))
  let newest = lacking.length > 0 && !branch.standIns?.length ? Infinity : -Infinity
  for (const commit of incomplete.filter((commit) => onBranch[commit])) {
    history.parentsOf(rows[commit]!).forEach((id, nth) => graph.at(commit)[nth] === missing && gaps.add(id))
    newest = Math.max(newest, history.times.at(rows[commit]!))
  }
  if (gaps.size === 0) return { hasGap: false, cutOff: 0 }

  const others = [...rows.filter((_, commit) => !onBranch[commit])]
  const [after, until] = [
    descendants(history, others, gaps),
    Math.min(newest, branch.awaitedSince ?? Infinity),
  ]
  const cutOff = others.filter(
    (row) => history.times.at(row) <= until && !after.has(history.idOf.at(row)),
  ).length
  return { hasGap: true, cutOff }
}

/** The ids `from`, and those of the commits in these rows that descend from them. */
function descendants(history: History, rows: number[], from: Set<number>): Set<number> {
  const edges = rows.flatMap((row) =>
    history.parentsOf(row).map((parent) => ({ id: history.idOf.at(row), parent })),
  )
  const children = groupBy(edges, ({ parent }) => parent)
  const found = new Set(from)
  for (const parent of found) for (const { id } of children.get(parent) ?? []) found.add(id)
  return found
}
