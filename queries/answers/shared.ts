import { counted } from '../../runtime/text/counted.ts'
import { inlineTable, type Sql, sql, where } from '../../storage/warehouse/sql.ts'
import type { ComponentScope } from '../components/scope.ts'
import type { QueryContext } from '../context.ts'
import { dateOf } from '../scope/calendar.ts'
import type { Scope } from '../scope/commits.ts'
import { fewRows, withFacts, withFactsOf } from '../scope/facts.ts'
import { oncePerCommit } from '../scope/models.ts'

/** The commits for a ranking of people. Those of bots are left out, with a notice, unless they are asked for. */
export function byPeople(
  context: QueryContext,
  includeBots: boolean | undefined,
  { people }: Pick<Scope, 'people'>,
  commits: Sql,
): Sql {
  if (includeBots) return commits
  const isBot = people.isBot(sql`author`)
  context.meanwhile(async () => {
    const [bots] = await context.select<{ count: number }>(
      sql`SELECT uniqExact(id) AS count FROM ${commits} WHERE ${isBot}`,
    )
    if (bots!.count > 0) return `Left out: ${counted(bots!.count, 'commit')} by bots (see --include-bots).`
  })
  return sql`(SELECT * FROM ${commits} WHERE NOT ${isBot})`
}

export const newestFirst = (context: QueryContext) => sql`${dateOf(context)} DESC, repo_key, id`

const foundColumns = {
  repo_key: 'String',
  repo: 'String',
  home: 'String',
  commit: 'String',
  credited: 'UInt64',
  on_default_branch: 'Bool',
  landed_by: 'Nullable(String)',
  committed: 'Int64',
  authored: 'Int64',
  landed: 'Nullable(Int64)',
  texts: 'Array(String)',
}

/**
 * The newest commits that meet a condition, as many as the answer can show, with their messages and with the array
 * `texts` as a column. To narrow later queries, it also gives the `repos` that hold them and, if they are few, their `ids`.
 */
export async function newest(context: QueryContext, { repos, commits }: Scope, condition: Sql, texts: Sql) {
  const { wanted } = context
  const columns = sql`repo_key, repo, home, sort_time, author_time, id, on_default_branch, landed_by, landed_at`
  const order = context.options.limit === 0 ? sql`` : sql`ORDER BY ${newestFirst(context)} LIMIT ${wanted}`
  const meeting = where(commits, condition)
  const listed = context.options.once ? oncePerCommit(repos, meeting, sql`slot`) : meeting
  context.countsAs(listed)
  const chosen = (columns: Sql) => sql`SELECT ${columns}, ${texts} AS texts FROM ${listed} ${order}`
  if (wanted > fewRows) {
    const many = sql`(${chosen(sql`${columns}, author`)})`
    return {
      repos,
      rows: withFacts(repos, many, sql`message`, wanted, context.options.limit ? many : commits),
    }
  }

  // The rest of the query reads its commits several times, so they are searched for only once, here.
  const rows = await context.select<{ repo_key: string; home: string; commit: string; committed: number }>(
    chosen(sql`
      repo_key, repo, home, commit, toString(author) AS credited, on_default_branch, landed_by,
      toInt64(sort_time) AS committed, toInt64(author_time) AS authored, toUnixTimestamp64Milli(landed_at) AS landed`),
  )
  const keys = new Set(rows.map(({ repo_key }) => repo_key))
  const holders = repos.filter(({ key }) => keys.has(key))
  const few = sql`(
    SELECT repo_key, repo, home, fromUnixTimestamp64Second(committed, 'UTC') AS sort_time,
           fromUnixTimestamp64Second(authored, 'UTC') AS author_time, unhex(commit) AS id, on_default_branch, landed_by,
           fromUnixTimestamp64Milli(landed, 'UTC') AS landed_at, credited AS author, texts
    FROM ${inlineTable(foundColumns, rows)})`
  return {
    repos: holders,
    rows: withFactsOf(holders, few, sql`message`, rows),
    ids: rows.map(({ commit }) => commit),
  }
}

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
  context.meanwhile(async () => {
    const [counts] = await context.select<{ total: number; lacking: number }>(
      sql`SELECT count() AS total, countIf(NOT has_lines) AS lacking FROM ${commits}`,
    )
    const { total, lacking } = counts!
    if (lacking === 0) return
    const which = lacking === total ? 'are not stored' : `are missing for ${counted(lacking, 'commit')}`
    return `Line counts ${which} (see \`revtap backfill --line-stats\`).`
  })
}
