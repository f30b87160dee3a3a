import { isAskedAbout, type QueryContext, type Repo } from '../context.ts'
import { allOf, isOneOfIds, type Sql, sql } from '../../storage/warehouse/sql.ts'
import { inPeriod } from './commits.ts'
import { givenFilters } from './filters.ts'
import { inRepos, namesOf, repoName } from './repos.ts'

/** The rows of `ref_update_rows` that a question counts, with `repo`. Filters on people apply to the pusher. */
export function refUpdates(context: QueryContext): Sql {
  const pusher = sql`coalesce(pusher, '')`
  return sql`(
    SELECT *, ${repoName(context.repos)} AS repo FROM ref_update_rows FINAL
    WHERE ${allOf(
      inRepos(context.repos),
      sql`NOT withdrawn`,
      isAskedAbout(context),
      inPeriod(context, sql`time`),
      ...givenFilters(context).map(({ keeps, given }) => keeps.pusher?.(given, pusher)),
    )})`
}

/**
 * Adds to commits the push that brought each: `push_id`, `pusher`, `pushed_at` and `pushed_refs`. Where their `ids` are
 * known, no other commit's push is read. The commits are held in memory, or the pushes if the commits are `many`.
 */
export function withPushes(repos: Repo[], commits: Sql, ids?: string[] | 'many'): Sql {
  const add = (rows: Sql, more: Sql, key: Sql) =>
    ids === 'many'
      ? sql`SELECT * FROM (${rows}) AS c LEFT JOIN (${more}) AS m USING (repo_key, ${key})`
      : sql`SELECT * FROM (${more}) AS m RIGHT JOIN (${rows}) AS c USING (repo_key, ${key})`
  const arrivals = sql`
    SELECT repo_key, id, lower(hex(arrival)) AS push_id FROM memberships FINAL
    ${Array.isArray(ids) ? sql`PREWHERE ${isOneOfIds(sql`id`, ids)}` : sql``}
    WHERE ${inRepos(repos)} AND length(arrival) = 16`
  const pushes = sql`
    SELECT repo_key, lower(hex(u.push_id)) AS push_id, any(u.pusher) AS pusher,
           min(toNullable(time)) AS pushed_at, arraySort(groupUniqArray(ref)) AS pushed_refs
    FROM ref_update_rows AS u WHERE ${inRepos(repos)} AND u.push_id IS NOT NULL GROUP BY repo_key, u.push_id`
  return sql`(${add(add(commits, arrivals, sql`id`), pushes, sql`push_id`)})`
}

/** The notices that say since when pushes are recorded, as none is known from before the hook or the forge's log. */
export async function saySincePushes({ select, repos }: QueryContext): Promise<string[]> {
  const firsts = await select<{ repo_key: string; first: number }>(sql`
    SELECT repo_key, toUnixTimestamp64Milli(min(time)) AS first FROM ref_update_rows
    WHERE ${inRepos(repos)} AND source != 'sync' GROUP BY repo_key`)
  const firstOf = new Map(firsts.map(({ repo_key, first }) => [repo_key, first]))
  const starts = repos.map(({ key, hookedAt }) =>
    Math.min(hookedAt ?? Infinity, firstOf.get(key) ?? Infinity),
  )
  const known = starts.filter(Number.isFinite).sort((a, b) => a - b)
  const [first, last] = [known[0], known.at(-1)].map(
    (time) => time && `${new Date(time).toISOString().slice(0, 19)}Z`,
  )
  const later = last === first ? '' : `, in some repositories only since ${last}`
  const unhooked = repos.filter((_, index) => starts[index] === Infinity)
  return [
    ...(first ? [`Pushes are recorded since ${first}${later}.`] : []),
    ...(unhooked.length > 0
      ? [`No pushes are recorded for ${namesOf(unhooked)}, where the hook never ran.`]
      : []),
  ]
}
