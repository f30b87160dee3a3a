// The questions about pushes.
import type { Answerer } from '../context.ts'
import { refUpdates, saySincePushes } from '../scope/pushes.ts'
import { type Sql, sql } from '../../storage/warehouse/sql.ts'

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
