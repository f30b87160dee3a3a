// Messages, what they name, and blob ids stay in `commit_rows`. A question fetches them for the commits that it needs.
import { ClickHouseError } from '@clickhouse/client'
import { escapePattern } from '../../runtime/auth/repo-glob.ts'
import { UsageError } from '../../runtime/errors.ts'
import { isIn, type Sql, sql } from '../../storage/warehouse/sql.ts'
import type { QueryContext } from '../context.ts'
import type { ModelledRepo } from './models.ts'

/** For up to this many rows, looking each up by its key is quicker than a scan. */
export const fewRows = 10_000

/** The rows of `commit_rows` of these repositories, and of those that store commits for them, as for a fork. */
export const factRows = (repos: ModelledRepo[]) =>
  sql`commit_rows FINAL WHERE ${isIn(sql`repo_key`, [...new Set(repos.flatMap(({ key, homes }) => [key, ...homes]))])}`

/**
 * Adds `columns` of `commit_rows` to at most `count` commits, which have `home`, `sort_time` and `id`. `among` is a
 * superset of them that is quicker to read, and is used only to find the earliest time.
 */
export function withFacts(
  repos: ModelledRepo[],
  commits: Sql,
  columns: Sql,
  count = Infinity,
  among = commits,
): Sql {
  const near =
    count <= fewRows
      ? sql`(repo_key, sort_time, id) IN (SELECT home, sort_time, id FROM ${commits})`
      : sql`sort_time >= (SELECT min(sort_time) FROM ${among})`
  return joinFacts(repos, commits, columns, near)
}

/** The same for commits that were already `found`, with their time in seconds. ClickHouse then plans `commits` only once. */
export function withFactsOf(
  repos: ModelledRepo[],
  commits: Sql,
  columns: Sql,
  found: { home: string; committed: number }[],
): Sql {
  const homes = sql`CAST(${found.map(({ home }) => home)} AS Array(String))`
  const times = sql`CAST(${found.map(({ committed }) => committed)} AS Array(DateTime64(0, 'UTC')))`
  return joinFacts(repos, commits, columns, sql`(repo_key, sort_time) IN arrayZip(${homes}, ${times})`)
}

/** `near` keeps at least the rows of `commit_rows` that the commits need. */
function joinFacts(repos: ModelledRepo[], commits: Sql, columns: Sql, near: Sql): Sql {
  const keyOf = (home: Sql) => sql`sipHash128(${home}, sort_time, id) AS fact_key`
  return sql`(
    SELECT * EXCEPT fact_key FROM (SELECT ${keyOf(sql`repo_key`)}, ${columns} FROM ${factRows(repos)} AND ${near}) AS f
    JOIN (SELECT *, ${keyOf(sql`home`)} FROM ${commits}) AS c USING (fact_key))`
}

/**
 * Adds `columns` of `commit_rows` to those of `commits` whose row there meets a condition. Only these are held in memory,
 * so it suits a condition that few meet.
 */
export function withFactsWhere(repos: ModelledRepo[], commits: Sql, columns: Sql, condition: Sql): Sql {
  const keyOf = (home: Sql) => sql`cityHash64(cityHash64(${home}), id) AS fact_key`
  return sql`(
    SELECT * EXCEPT fact_key FROM (SELECT *, ${keyOf(sql`home`)} FROM ${commits}) AS c
    JOIN (SELECT ${keyOf(sql`repo_key`)}, ${columns} FROM ${factRows(repos)} AND ${condition}) AS f USING (fact_key))`
}

/** Refuses a regular expression that is not valid, or that could take long on each character. `wrap` adds its flags. */
export async function checkPattern(
  { select }: QueryContext,
  option: string,
  typed: string,
  wrap: (typed: string) => string,
): Promise<string> {
  const pattern = wrap(typed)
  const repeats = [...pattern.matchAll(/\{(?:\d+,)?(\d+),?\}/g)].reduce(
    (all, [, count]) => all * (Number(count) || 1),
    1,
  )
  if (pattern.length > 300 || repeats > 200) {
    throw new UsageError(
      `${option} is too large a pattern: give up to 250 characters, and counts that multiply to 200`,
    )
  }
  await select(sql`SELECT match(materialize('text'), ${pattern})`).catch((error: unknown) => {
    if (!(error instanceof ClickHouseError && error.type === 'CANNOT_COMPILE_REGEXP')) throw error
    throw new UsageError(
      `${option} is not a regular expression in RE2's syntax: write ${escapePattern(typed)} to find this very text`,
    )
  })
  return pattern
}

// This pattern is right for any message, but takes ten times as long as the shortcut for a subject of one line.
const firstParagraph = sql`extract(message, ${'(?s)^(?:[ \\t\\r]*\\n)*(.*?)\\s*?(?:\\n[ \\t\\r]*\\n|$)'})`
const firstLine = sql`substring(message, 1, greatest(position(message, '\n'), 1) - 1)`

/** As in git, a subject is the first paragraph of `message` on one line. */
export const subject = sql`
  if(right(${firstLine}, 1) > ' ' AND substring(message, length(${firstLine}) + 2, 1) IN ('', '\n'),
     ${firstLine}, replaceRegexpAll(${firstParagraph}, ${'[ \\t\\r]*\\n'}, ' ')) AS subject`

/** What a rebase or a cherry-pick keeps, as one text. It needs `subject` beside it. */
export const work = sql`toString(cityHash64(lower(toString(author_email)), ifNull(toUnixTimestamp64Second(author_time), 0), subject))`
