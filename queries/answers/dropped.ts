// What a forced update or a deletion dropped: the commits that the old tip had, and that the new one lacks. For a
// deleted ref they are those that the default branch lacks now.
import { rangesIn } from '../../model/ranges.ts'
import { groupBy } from '../../runtime/group.ts'
import { isOneOfIds, sql } from '../../storage/warehouse/sql.ts'
import type { QueryContext } from '../context.ts'
import { commitRows, mapGraphs, type ModelledRepo, modelsOf } from '../scope/models.ts'

export interface Update {
  repo: string
  action: string
  old_rev: string
  new_rev: string
  /** It stays null for any other update, and where a tip is not stored. */
  dropped: number | null
}

/** Sets `dropped`, and gives each update's commits to `each`, by their numbers in the models that are `known`. */
export async function findDropped(
  context: QueryContext,
  updates: Update[],
  { known, each }: { known?: ModelledRepo[]; each?(commits: number[]): void } = {},
): Promise<void> {
  const rewrites = updates.filter(({ action }) => action === 'force' || action === 'delete')
  if (rewrites.length === 0) return
  const rewritesOf = groupBy(rewrites, ({ repo }) => repo)
  const repos =
    known ??
    (await modelsOf({ ...context, repos: context.repos.filter(({ name }) => rewritesOf.has(name)) })).repos
  const ids = rewrites.flatMap((row) => [row.old_rev, row.new_rev])
  const tips = await context.select<{ repo: string; commit: string; number: number }>(
    sql`SELECT repo, commit, number FROM ${commitRows(repos)} WHERE ${isOneOfIds(sql`id`, ids)}`,
  )
  const numbers = new Map(tips.map(({ repo, commit, number }) => [`${repo} ${commit}`, number]))

  await mapGraphs(context, repos, (graph, { name, tips }) => {
    const between = rangesIn(graph)
    for (const row of rewritesOf.get(name)!) {
      const [old, tip] = [row.old_rev, row.new_rev].map((id) => numbers.get(`${name} ${id}`))
      const kept = row.action === 'delete' ? tips : tip !== undefined && [tip]
      if (old === undefined || !kept) continue
      const commits = between(old, kept)
      row.dropped = commits.length
      each?.(commits)
    }
  })
}
