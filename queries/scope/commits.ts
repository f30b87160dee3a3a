// The commits that a question counts, after all its filters, with people's identities applied.
import { UsageError } from '../../runtime/errors.ts'
import { type QueryContext, counted } from '../context.ts'
import { pathMatches, textMatches } from '../../model/components/glob.ts'
import { allOf, anyOf, joined, type Sql, sql } from '../../storage/warehouse/sql.ts'
import { linesOf } from '../../runtime/parse.ts'
import { held } from './held.ts'
import { historyOf } from './history.ts'
import { peopleColumns } from './people.ts'
import { repoName } from './repos.ts'
import { type StoredRepo, storedRepos } from './state.ts'
import { readSaved, type Saved } from './saved.ts'

export interface Scope {
  repos: StoredRepo[]
  saved: Saved[]
  /** The selected history before any filter, merges included. */
  history: Sql
  /**
   * One row per repository and commit: the columns of `held` and of `peopleColumns`, `repo`, `commit`,
   * `subject`, and `time`, which is null for an undated commit.
   */
  commits: Sql
}

export async function scopeOf(context: QueryContext): Promise<Scope> {
  const { since, until, merges, author = [], 'exclude-author': notAuthor = [] } = context.options
  const [repos, saved] = await Promise.all([storedRepos(context), readSaved(context)])
  const history = await historyOf(context, repos)

  const isOneOf = (people: string[]) =>
    anyOf(
      [sql`name`, sql`email`, sql`author_name`, sql`author_email`].map((text) => textMatches(text, people)),
    )
  const filtered = (when: Sql) => sql`(
    SELECT * FROM (${described(withoutPaths(context, history), repos, saved)})
    WHERE ${allOf(
      when,
      !merges && sql`NOT is_merge`,
      author.length > 0 && isOneOf(author),
      notAuthor.length > 0 && sql`NOT ${isOneOf(notAuthor)}`,
      context.options['exclude-bots'] && sql`NOT is_bot`,
      notListed(context),
    )})`

  if (!since && !until) return { repos, saved, history, commits: filtered(sql`true`) }
  const period = inPeriod(context, sql`sort_time`)
  context.meanwhile(sayUndated(context, repos, filtered(sql`sort_time = ${undated}`)))
  return { repos, saved, history, commits: filtered(sql`sort_time > ${undated} AND ${period}`) }
}

async function sayUndated(context: QueryContext, repos: StoredRepo[], commits: Sql) {
  // Hardly any repository has one, which the index tells at once.
  const some = await context.select(sql`SELECT 1 FROM ${held(repos)} WHERE sort_time = ${undated} LIMIT 1`)
  if (some.length === 0) return
  const [left] = await context.select<{ count: number }>(sql`SELECT uniqExact(id) AS count FROM ${commits}`)
  if (left!.count > 0) return `The time filter left out ${counted(left!.count, 'undated commit')}.`
}

const undated = sql`toDateTime64('1900-01-01', 0, 'UTC')`

/** Adds what people read to rows of `held`. As in git, a subject is the first paragraph on one line. */
export const described = (rows: Sql, repos: StoredRepo[], saved: Saved[]) => sql`
  SELECT *, ${repoName(repos)} AS repo, lower(hex(id)) AS commit, nullIf(sort_time, ${undated}) AS time,
         ${subject} AS subject, ${peopleColumns(saved)}
  FROM ${rows}`

// The pattern alone would do, but takes ten times as long as finding that the first line is all of it.
const firstParagraph = sql`extract(message, ${'(?s)^(?:[ \\t\\r]*\\n)*(.*?)\\s*?(?:\\n[ \\t\\r]*\\n|$)'})`
const firstLine = sql`substring(message, 1, greatest(position(message, '\n'), 1) - 1)`
const subject = sql`
  if(right(${firstLine}, 1) > ' ' AND substring(message, length(${firstLine}) + 2, 1) IN ('', '\n'),
     ${firstLine}, replaceRegexpAll(${firstParagraph}, ${'[ \\t\\r]*\\n'}, ' '))`

export function inPeriod({ options: { since, until } }: QueryContext, time: Sql): Sql {
  if (since && until && since >= until) throw new UsageError('--since must be before --until')
  return allOf(since && sql`${time} >= ${since}`, until && sql`${time} < ${until}`)
}

export const isKeptPath = ({ options }: QueryContext, path: Sql) =>
  sql`NOT ${anyOf((options['exclude-path'] ?? []).map((glob) => pathMatches(path, glob)))}`

/** Takes excluded files out of each commit, and with them a commit that changed nothing else. */
function withoutPaths(context: QueryContext, rows: Sql): Sql {
  if (!context.options['exclude-path']?.length) return rows
  const arrays = [sql`paths`, sql`statuses`, sql`renamed_from`, sql`lines_added`, sql`lines_deleted`]
  return sql`(
    SELECT * EXCEPT kept REPLACE (${joined(arrays.map((name) => sql`arrayFilter((x, k) -> k, ${name}, kept) AS ${name}`))})
    FROM (SELECT *, arrayMap(p -> ${isKeptPath(context, sql`p`)}, paths) AS kept FROM ${rows})
    WHERE empty(kept) OR has(kept, 1))`
}

export function commitDigits(text: string, source: string): string {
  if (/^[0-9a-f]{4,64}$/i.test(text)) return text.toLowerCase()
  throw new UsageError(`${source}: "${text}" is not a commit id, or at least 4 of its first hex digits`)
}

function notListed({ options }: QueryContext): Sql | undefined {
  const ids = [
    ...(options['exclude-commit'] ?? [])
      .flatMap((text) => text.split(','))
      .map((text) => commitDigits(text, '--exclude-commit')),
    ...linesOf(options['exclude-commits-file'] ?? '').map(({ line, number }) =>
      commitDigits(line.split(/\s/)[0]!, `line ${number} of the commits to exclude`),
    ),
  ]
  const lengths = [...new Set(ids.map(({ length }) => length))]
  if (ids.length === 0) return undefined
  return sql`NOT ${anyOf(lengths.map((n) => sql`left(commit, ${n}) IN ${ids.filter(({ length }) => length === n)}`))}`
}
