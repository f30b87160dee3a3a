// Releases and topic branches ask the same of a history: which of some tips was the first to reach each commit.
import { walk } from '../../model/graph.ts'
import { inlineTable, type Sql, sql } from '../../storage/warehouse/sql.ts'
import type { QueryContext } from '../context.ts'
import { mapGraphs, type ModelledRepo } from './models.ts'

export interface Tip {
  commit: number
  /** What the commits that it is the first to reach are marked with. 0 is no mark. */
  mark: number
}

/** For each repository that has tips, the mark of each commit. */
export const markFirsts = (context: QueryContext, repos: ModelledRepo[], tips: Map<string, Tip[]>) =>
  mapGraphs(
    context,
    repos.filter(({ key }) => tips.has(key)),
    (graph, { key }) => {
      const [seen, marks] = [new Uint8Array(graph.length), new Uint32Array(graph.length)]
      for (const { commit, mark } of tips.get(key)!)
        for (const each of walk(graph, [commit], seen)) marks[each] = mark
      return marks
    },
  )

/** Keeps the commits that have a mark, and adds it as `mark`. Neighbours mostly share one, so they travel as runs. */
export function withMarks(repos: ModelledRepo[], commits: Sql, marks: Map<string, Uint32Array>): Sql {
  const runs = repos.flatMap(({ key }, index) => {
    const starts: number[][] = []
    marks.get(key)?.forEach((mark, commit, all) => {
      if (mark !== all[commit - 1]) starts.push([index * 2 ** 32, commit, mark])
    })
    return starts
  })
  return sql`(
    SELECT c.*, mark FROM ${commits} AS c
    ASOF JOIN ${inlineTable({ run_slot: 'UInt64', first: 'UInt32', mark: 'UInt32' }, runs)} AS r
      ON c.slot = r.run_slot AND c.number >= r.first
    WHERE mark > 0)`
}
