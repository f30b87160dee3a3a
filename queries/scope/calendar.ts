// Which time dates a commit, and the periods that rows are grouped by.
import { Sql, sql } from '../../storage/warehouse/sql.ts'
import type { QueryContext } from '../context.ts'
import { undated } from './models.ts'

/** The column of `model_commits` that --time chooses. */
export const dateOf = ({ options }: QueryContext) =>
  options.time === 'author' ? sql`author_time` : sql`sort_time`

/** The times that a list of commits shows. */
export const shownTimes = ({ options }: QueryContext) =>
  sql`nullIf(sort_time, ${undated}) AS committer_time ${
    options.time === 'author' ? sql`, nullIf(c.author_time, ${undated}) AS author_time` : sql``
  }`

// On ClickHouse 25.8, `dateTrunc` turns a week before 1970 into one of 2149.
const firstDayOf: Record<string, Sql> = {
  week: sql`toMonday`,
  month: sql`toStartOfMonth`,
  quarter: sql`toStartOfQuarter`,
  year: sql`toStartOfYear`,
}

/**
 * The period of --tz that a time is in. An hour is its first instant. Any other is its first day, to which days and
 * months can be added whatever the clocks do. Weeks start on Monday.
 */
export function periodOf({ options: { tz = 'UTC' } }: QueryContext, unit: string, time: Sql): Sql {
  if (unit === 'hour') return sql`toDateTime64(toStartOfHour(${time}, ${tz}), 0, ${tz})`
  const day = sql`toDate32(${time}, ${tz})`
  return unit === 'day' ? day : sql`toDate32(${firstDayOf[unit]!}(${day}))`
}

/** When such a period begins. It has the zone's offset, since in UTC April would seem to begin in March. */
export function shownPeriod({ options: { tz = 'UTC' } }: QueryContext, period: Sql): Sql {
  const start = sql`toDateTime64(${period}, 0, ${tz})`
  return tz === 'UTC'
    ? start
    : sql`replaceRegexpOne(formatDateTime(${start}, '%FT%T%z', ${tz}), '..$', ${':\\0'})`
}

/** The parts of a query that give its rows a `period`, newest first, or none without a unit. Each ends with a comma. */
export function byPeriod(context: QueryContext, unit: string | undefined, time: Sql) {
  if (!unit) return { shown: sql``, key: sql``, order: sql`` }
  return {
    shown: sql`${shownPeriod(context, sql`start`)} AS period,`,
    key: sql`${periodOf(context, unit, time)} AS start,`,
    order: sql`start DESC,`,
  }
}

/** An array of every period from --since or else `first`, up to --until or else `last`. With --since it runs to now. */
export function everyPeriod(context: QueryContext, unit: string, first: Sql, last: Sql): Sql {
  const { since, until } = context.options
  const end = new Date(Math.min(until ? until.getTime() - 1 : Infinity, Date.now()))
  const from = since ? periodOf(context, unit, sql`${since}`) : first
  const to = (since ?? until) ? periodOf(context, unit, sql`${end}`) : last
  // `unit` is one of an option's choices, so it is safe as a keyword.
  return sql`arrayMap(n -> ${from} + INTERVAL n ${new Sql(unit)},
                      range(greatest(ifNull(dateDiff(${unit}, ${from}, ${to}), -1) + 1, 0)))`
}
