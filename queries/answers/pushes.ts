// The questions that list ref updates.
import { groupBy } from '../../runtime/group.ts'
import { rangesIn } from '../../model/ranges.ts'
import { textMatches } from '../../model/components/glob.ts'
import { repoPattern } from '../../runtime/repo-glob.ts'
import { allOf, anyOf, type Sql, sql } from '../../storage/warehouse/sql.ts'
import type { Answerer } from '../context.ts'
import { commitRows, mapGraphs, modelsOf } from '../scope/models.ts'
import { refUpdates, saySincePushes } from '../scope/pushes.ts'
import { refsFor } from '../scope/revisions.ts'

function latest(context: Parameters<Answerer<'pushes'>>[0], condition?: Sql, last = sql``): Sql {
  const { ref, pusher } = context.options
  context.meanwhile(saySincePushes(context))
  const chosen = allOf(
    condition,
    ref.length > 0 && anyOf(ref.flatMap(refsFor).map((glob) => sql`match(ref, ${repoPattern(glob)})`)),
    pusher.length > 0 && textMatches(sql`coalesce(pusher, '')`, pusher),
  )
  return sql`
    SELECT time, repo, ref, action, pusher, source, lower(hex(u.old_rev)) AS old_rev, lower(hex(u.new_rev)) AS new_rev,
           lower(hex(u.push_id)) AS push_id ${last}
    FROM ${refUpdates(context)} AS u WHERE ${chosen} ORDER BY time DESC, repo, ref, id`
}

export const pushes: Answerer<'pushes'> = async (context) => latest(context)

interface Rewrite {
  repo: string
  action: string
  old_rev: string
  new_rev: string
  dropped: number | null
}

export const forcePushes: Answerer<'force-pushes'> = async (context) => {
  const answer = await context.rows<Rewrite & Record<string, unknown>>(
    latest(context, sql`action IN ('force', 'delete')`, sql`, NULL AS dropped`),
  )
  if (answer.rows.length === 0) return answer
  const rewritesOf = groupBy(answer.rows, ({ repo }) => repo)
  const { repos } = await modelsOf({
    ...context,
    repos: context.repos.filter(({ name }) => rewritesOf.has(name)),
  })
  const tips = await context.select<{ repo: string; commit: string; number: number }>(sql`
    SELECT repo, commit, number FROM ${commitRows(repos)}
    WHERE id IN (SELECT unhex(arrayJoin(splitByChar(' ', ${answer.rows.map((row) => `${row.old_rev} ${row.new_rev}`).join(' ')}))))`)
  const numbers = new Map(tips.map(({ repo, commit, number }) => [`${repo} ${commit}`, number]))

  await mapGraphs(context, repos, (graph, { name, tips }) => {
    const between = rangesIn(graph)
    for (const row of rewritesOf.get(name)!) {
      const [old, tip] = [row.old_rev, row.new_rev].map((id) => numbers.get(`${name} ${id}`))
      const kept = row.action === 'delete' ? tips : tip !== undefined && [tip]
      if (old !== undefined && kept) row.dropped = between(old, kept).length
    }
  })
  return answer
}
