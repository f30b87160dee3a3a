import { type Sql, sql } from '../../storage/warehouse/sql.ts'
import type { ComponentScope } from '../components/scope.ts'
import { counted, type QueryContext } from '../context.ts'
import type { Scope } from '../scope/commits.ts'

/** Weeks start on Monday. */
export const periodOf = (unit: string, time: Sql) => sql`toDateTime64(dateTrunc(${unit}, ${time}), 0, 'UTC')`

/** The commits that rank people: those of bots only if asked for. */
export function byPeople(
  context: QueryContext,
  includeBots: boolean | undefined,
  { people }: Scope,
  commits: Sql,
): Sql {
  if (includeBots) return commits
  const isBot = people.isBot(sql`author`)
  const bots = context.select<{ count: number }>(
    sql`SELECT uniqExact(id) AS count FROM ${commits} WHERE ${isBot}`,
  )
  context.meanwhile(
    bots.then(([row]) => {
      if (row!.count > 0) return `Left out: ${counted(row!.count, 'commit')} by bots (see --include-bots).`
    }),
  )
  return sql`(SELECT * FROM ${commits} WHERE NOT ${isBot})`
}

/** Keeps the rows that the answer can show, so that only those are joined with others. */
export const firstRows = (context: QueryContext, rows: Sql, order: Sql) =>
  context.options.limit === 0 ? sql`(${rows})` : sql`(${rows} ORDER BY ${order} LIMIT ${context.wanted})`

/**
 * How much each of some things changed: `repo_key`, `member`, `commits`, `authors`, `lines_added`, `lines_deleted` and
 * `last_change`. `members` gives those of a commit, and `paths` the `member` of each `place`.
 */
export const churnOf = ({ commits, people }: ComponentScope, members: Sql, paths: Sql) => sql`(
  SELECT repo_key, member, commits, authors, lines_added, lines_deleted, last_change
  FROM (SELECT repo_key, member, count() AS commits, ${people.countAuthors} AS authors, max(time) AS last_change
        FROM ${commits} ARRAY JOIN ${members} AS member GROUP BY repo_key, member) AS counts
  LEFT JOIN (SELECT repo_key, member, sum(added) AS lines_added, sum(deleted) AS lines_deleted
             FROM (${paths}) AS p
             JOIN (SELECT slot + path AS place, sum(a) AS added, sum(d) AS deleted
                   FROM (SELECT * FROM ${commits} WHERE has_lines) ARRAY JOIN paths AS path, lines_added AS a, lines_deleted AS d
                   GROUP BY place) AS l USING (place)
             GROUP BY repo_key, member) AS lines USING (repo_key, member))`

/** Sums of lines are too low where only some commits have line counts. */
export function sayLineCounts(context: QueryContext, commits: Sql): void {
  const counts = context.select<{ total: number; lacking: number }>(
    sql`SELECT count() AS total, countIf(NOT has_lines) AS lacking FROM ${commits}`,
  )
  context.meanwhile(
    counts.then(([row]) => {
      const { total, lacking } = row!
      if (lacking === 0) return
      const which = lacking === total ? 'are not stored' : `are missing for ${counted(lacking, 'commit')}`
      return `Line counts ${which} (see \`revtap backfill --line-stats\`).`
    }),
  )
}
