import { type QueryContext, counted } from '../context.ts'
import { type Sql, sql } from '../../storage/warehouse/sql.ts'

/** Weeks start on Monday. */
export const periodOf = (unit: string, time: Sql) => sql`toDateTime64(dateTrunc(${unit}, ${time}), 0, 'UTC')`

/** The commits that rank people: those of bots only if asked for. */
export function byPeople(context: QueryContext, includeBots: boolean | undefined, commits: Sql): Sql {
  if (includeBots) return commits
  const bots = context.select<{ count: number }>(
    sql`SELECT uniqExact(id) AS count FROM ${commits} WHERE is_bot`,
  )
  context.meanwhile(
    bots.then(([row]) => {
      if (row!.count > 0) return `Left out: ${counted(row!.count, 'commit')} by bots (see --include-bots).`
    }),
  )
  return sql`(SELECT * FROM ${commits} WHERE NOT is_bot)`
}

/** One row per commit and path, with `path`, `status`, `component`, `origin`, `added` and `deleted`. */
export const changesOf = (commits: Sql) => sql`(
  SELECT *, path, status, component, origin, added, deleted FROM ${commits}
  ARRAY JOIN paths AS path, statuses AS status, path_components AS component, renamed_from AS origin,
             lines_added AS added, lines_deleted AS deleted)`

/** The columns that say how much a group of `changesOf` changed. Lines are null where none were counted. */
export const churnColumns = sql`
  uniqExact(key) AS commits, uniqExactIf(person, NOT is_bot) AS authors,
  sum(added) AS lines_added, sum(deleted) AS lines_deleted, max(time) AS last_change`

/** Sums of lines are too low where only some commits have line counts. */
export function sayLineCounts(context: QueryContext, commits: Sql): void {
  const counts = context.select<{ total: number; lacking: number }>(
    sql`SELECT count() AS total, countIf(detail < 2) AS lacking FROM ${commits}`,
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
