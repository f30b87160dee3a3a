// The questions about pushes.
import type { Answerer } from '../context.ts'
import { scopeOf } from '../scope/commits.ts'
import { refUpdates, saySincePushes } from '../scope/pushes.ts'
import { type Sql, sql } from '../../storage/warehouse/sql.ts'
import { periodOf } from './shared.ts'

export const activity: Answerer<'activity'> = async (context) => {
  const { commits } = await scopeOf(context)
  const period = periodOf(context.options.by, sql`time`)
  context.meanwhile(saySincePushes(context))
  return sql`
    SELECT period, sum(a.pushes) AS pushes, sum(a.pushers) AS pushers, sum(a.commits) AS commits, sum(a.authors) AS authors
    FROM (SELECT ${period} AS period, uniqExact(repo_key, push_id) AS pushes, uniqExact(pusher) AS pushers, 0 AS commits, 0 AS authors
          FROM ${refUpdates(context)} WHERE source = 'hook' GROUP BY period
          UNION ALL
          SELECT ${period} AS period, 0, 0, uniqExact(id), uniqExactIf(person, NOT is_bot) FROM ${commits} GROUP BY period) AS a
    GROUP BY period ORDER BY period DESC`
}

const latestWhere =
  (condition: Sql): Answerer<'pushes'> =>
  async (context) => {
    context.meanwhile(saySincePushes(context))
    return sql`
    SELECT time, repo, ref, action, pusher, source, lower(hex(u.old_rev)) AS old_rev, lower(hex(u.new_rev)) AS new_rev
    FROM ${refUpdates(context)} AS u WHERE ${condition} ORDER BY time DESC, repo, ref, id`
  }

export const pushes = latestWhere(sql`true`)
export const forcePushes = latestWhere(sql`action IN ('force', 'delete')`)
