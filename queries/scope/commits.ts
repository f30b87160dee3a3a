// The commits that a question counts, after all its filters.
import { counted } from '../../runtime/text/counted.ts'
import { inChunks, type Progress } from '../../model/store/state.ts'
import { UsageError } from '../../runtime/errors.ts'
import { allOf, isAmong, type Sql, sql, where } from '../../storage/warehouse/sql.ts'
import { isAskedAbout, type QueryContext } from '../context.ts'
import { datingOption, repoOptions, revisionOptions, timeOptions } from '../options.ts'
import { dateOf } from './calendar.ts'
import {
  type FilteredContext,
  filterOptions,
  givenFilters,
  isUndated,
  undatedOption,
  withoutPaths,
} from './filters.ts'
import { selectHistory } from './history.ts'
import { withBranchAuthors } from './merges.ts'
import { commitRows, type ModelledRepo, modelsOf, selectFromChunks, undated } from './models.ts'
import { type People, peopleOfAll, peopleOfEach } from './people.ts'
import { sayUnknownSignatures } from './signatures.ts'
import { sayUnknownAuthors } from './unknown-authors.ts'

/** The options of every question that counts a history's commits. */
export const historyOptions = {
  ...repoOptions,
  ...timeOptions,
  ...datingOption,
  ...undatedOption,
  ...revisionOptions,
  ...filterOptions,
}

export interface Scope {
  repos: ModelledRepo[]
  people: People
  /** Rows of `commitRows`: the selected history before any filter, merges included. */
  history: Sql
  /** Those that pass every filter, without the paths that are excluded. */
  commits: Sql
  /** The same, whatever --author and --team say. */
  byAnyone: Sql
  /** Whether the filters on people let a signature pass. */
  isWanted(signature: Sql): Sql
}

interface Choices {
  /** The rows are totals across repositories, so a person is one in all of them. */
  acrossRepos?: boolean
  /** A merge counts too, with the paths that it changed itself. */
  mergeChanges?: boolean
  /** A merge counts too, with all that it changed against its first parent. */
  withMerges?: boolean
  /** The answer also tells of repositories in which the people of --author and --team have no commit. */
  everyRepo?: boolean
}

export async function scopeOf(
  context: FilteredContext,
  { acrossRepos, mergeChanges, withMerges, everyRepo }: Choices = {},
): Promise<Scope> {
  const { since, until, merges } = context.options
  if (context.options.assisted && context.options.unassisted)
    throw new UsageError('give only one of --assisted and --unassisted')
  const { repos: all, progress } = await modelsOf(context)
  const people = acrossRepos ? await peopleOfAll(context, all, progress) : peopleOfEach(all, progress)
  const [named, { selected, merged }] = await Promise.all([
    findNamed(context, people, progress),
    selectHistory(context, all),
  ])
  // In a fleet, most people have worked in few repositories, and no other need be read.
  const repos = named && !everyRepo ? all.filter(({ key }) => named.has(key)) : all

  const date = dateOf(context)
  const asWritten = where(commitRows(repos, date), selected, isAskedAbout(context))
  const history = merged ? withBranchAuthors(asWritten, merged, people) : asWritten
  const changes = mergeChanges
    ? sql`(SELECT * REPLACE (if(is_merge, merge_paths, paths) AS paths) FROM ${history})`
    : where(history, !merges && !withMerges && sql`NOT is_merge`)
  const isNamed = (signature: Sql) => named && isAmong(signature, [...named.values()])
  const filters = givenFilters(context)
  const isNotExcluded = (signature: Sql) =>
    allOf(...filters.map(({ keeps, given }) => keeps.person?.(given, signature, people)))
  const isKept = allOf(...filters.map(({ keeps, given }) => keeps.commit?.(given, repos)))
  const filtered = (...conditions: unknown[]) =>
    where(withoutPaths(context, repos, changes), ...conditions, isNotExcluded(sql`author`), isKept)

  let period: Sql | undefined
  if (since ?? until) {
    if (context.options.undated)
      throw new UsageError('--undated cannot be used with --since or --until, or with --period')
    period = sql`${date} > ${undated} AND ${inPeriod(context, date)}`
    context.meanwhile(() => sayUndated(context, filtered(isUndated, isNamed(sql`author`))))
  }
  if (context.options.unsigned) {
    const inThePeriod = sql`(SELECT * FROM ${changes} WHERE ${allOf(period, isNamed(sql`author`))})`
    context.meanwhile(() => sayUnknownSignatures(context, repos, inThePeriod))
  }
  return {
    repos,
    people,
    history,
    commits: filtered(period, isNamed(sql`author`)),
    byAnyone: filtered(period),
    isWanted: (signature) => allOf(isNamed(signature), isNotExcluded(signature)),
  }
}

/** By repository, the signatures that --author and --team let pass. Undefined where neither is given. */
async function findNamed(
  context: QueryContext,
  people: People,
  progress: Progress,
): Promise<Map<string, string> | undefined> {
  const choosing = givenFilters(context).filter(({ keeps }) => keeps.chosen)
  if (choosing.length === 0) return undefined
  context.ifEmpty(() => sayUnknownAuthors(context, people))
  const isNamed = allOf(
    ...(await Promise.all(
      choosing.map(async ({ keeps, given }) => keeps.chosen!(given, people, context, progress)),
    )),
  )
  const rows = await selectFromChunks<{ repo_key: string; signatures: string }>(
    context,
    sql`
    SELECT repo_key, arrayStringConcat(groupArray(signature), ' ') AS signatures
    FROM model_signatures WHERE ${inChunks(people.repos)} AND ${isNamed} GROUP BY repo_key`,
  )
  return new Map(rows.map(({ repo_key, signatures }) => [repo_key, signatures]))
}

async function sayUndated(context: QueryContext, commits: Sql) {
  const [left] = await context.select<{ count: number }>(sql`SELECT uniqExact(id) AS count FROM ${commits}`)
  if (left!.count > 0) return `The time filter left out ${counted(left!.count, 'undated commit')}.`
}

export function inPeriod({ options: { since, until } }: QueryContext, time: Sql): Sql {
  if (since && until && since >= until) throw new UsageError('--since must be before --until')
  return allOf(since && sql`${time} >= ${since}`, until && sql`${time} < ${until}`)
}
