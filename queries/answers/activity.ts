import { Sql, sql } from '../../storage/warehouse/sql.ts'
import { chosenScopeOf } from '../components/choose.ts'
import type { Answerer } from '../context.ts'
import { oncePerCommit } from '../scope/models.ts'
import { refUpdates, saySincePushes } from '../scope/pushes.ts'
import { periodOf } from './shared.ts'

export const activity: Answerer<'activity'> = async (context) => {
  const { repos, commits, people } = await chosenScopeOf(context)
  const { by, since, until, team, path, compare } = context.options
  const pushes = sql`(SELECT * FROM ${refUpdates(context)} WHERE source = 'hook')`
  context.meanwhile(saySincePushes(context))
  if (team.length + path.length > 0 || context.options.in !== undefined)
    context.notice('The filters choose among the commits. The pushes are those of everyone, to any file.')

  const counts = sql`sum(a.pushes) AS pushes, sum(a.pushers) AS pushers, sum(a.commits) AS commits, sum(a.authors) AS authors`
  const inEach = (period: Sql) => sql`
    SELECT ${period} AS period, uniqExact(repo_key, push_id) AS pushes, uniqExact(pusher) AS pushers, 0 AS commits, 0 AS authors
    FROM ${pushes} GROUP BY period
    UNION ALL
    SELECT ${period} AS period, 0, 0, count(), ${people.countAuthors}
    FROM ${oncePerCommit(repos, commits, sql`slot`)} GROUP BY period`
  if (by === 'total' || compare) return sql`SELECT ${counts} FROM (${inEach(sql`0`)}) AS a`

  // Every period gets a row: from --since or the first event, up to --until or the last one. --since runs to now.
  const [span] = await context.select<{ first: string | null; last: string | null }>(sql`
    SELECT min(time) AS first, max(time) AS last FROM (SELECT time FROM ${commits} UNION ALL SELECT time FROM ${pushes})`)
  const end = Math.min(until ? until.getTime() - 1 : Infinity, Date.now())
  const first = since ?? (span!.first && new Date(span!.first))
  const last = since || until ? new Date(end) : span!.last && new Date(span!.last)
  const periods =
    first && last && first <= last
      ? everyPeriod(by, periodOf(by, sql`${first}`), periodOf(by, sql`${last}`))
      : sql`SELECT NULL AS period WHERE false`

  return sql`
    SELECT period, ${counts}
    FROM (${inEach(periodOf(by, sql`time`))} UNION ALL SELECT period, 0, 0, 0, 0 FROM (${periods})) AS a
    GROUP BY period ORDER BY period DESC`
}

/** `unit` is one of the option's choices, so it is safe as a keyword. */
const everyPeriod = (unit: string, first: Sql, last: Sql) => sql`
  SELECT ${first} + INTERVAL number ${new Sql(unit)} AS period FROM numbers(toUInt64(dateDiff(${unit}, ${first}, ${last}) + 1))`
