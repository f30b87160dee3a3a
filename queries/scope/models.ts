// The stored models that a question reads. Their chunks are listed once, so all its queries see the same rows.
import { counted } from '../../runtime/text/counted.ts'
import type { Graph } from '../../model/graph.ts'
import type { PersonRow } from '../../model/rows.ts'
import { peopleRows } from '../../model/store/people.ts'
import { inChunks, type Progress, type State } from '../../model/store/state.ts'
import { waitForModel } from '../../model/store/wait.ts'
import { type Sql, sql } from '../../storage/warehouse/sql.ts'
import type { QueryContext, Repo } from '../context.ts'
import { SharedReads } from '../shared-reads.ts'
import { namesOf, perRepo, repoName } from './repos.ts'

/** `unjoined` has its people, where the published ones are not yet of its model's signatures. */
export type ModelledRepo = Repo & State & { unjoined?: PersonRow[] }

/** Long enough for a new push to reach the model, so that its pusher sees it. A backfill may take far longer. */
export const waitMilliseconds = 3000

/** ClickHouse reads so few rows on one thread anyway. */
const fewCommits = 20_000

const isBuilt = (repo: ModelledRepo) => repo.version >= 0 && !repo.hidden

// V8 gives each object that is made by two spreads a shape of its own, which takes 30 ms for 1,000 repositories.
const withStates = (repos: Repo[], progress: Progress): ModelledRepo[] =>
  repos.map((repo) => Object.assign({}, repo, progress.stateOf(repo.key)))

/** The models that are published now, of those repositories that have any commit. */
export const modelsIn = (repos: Repo[], progress: Progress) =>
  withStates(repos, progress).filter((repo) => isBuilt(repo) && repo.commits > 0)

/** The repositories of the question that have any commit. */
export async function modelsOf(
  context: QueryContext,
): Promise<{ repos: ModelledRepo[]; progress: Progress }> {
  const keys = context.repos.map(({ key }) => key)
  const { progress, behind = [] }: { progress: Progress; behind?: string[] } =
    context.only ??
    (await waitForModel(context.select, AbortSignal.timeout(waitMilliseconds), keys, context.selectShared))
  const all = withStates(context.repos, progress)

  const behindKeys = new Set(behind)
  const late = all.filter(({ key }) => behindKeys.has(key))
  const [stale, unbuilt] = [late.filter(isBuilt), late.filter((repo) => !isBuilt(repo))]
  const see = '(see `revtap status --wait`)'
  if (stale.length > 0) context.notice(`The newest events of ${namesOf(stale)} are not counted yet ${see}.`)
  if (unbuilt.length > 0) context.notice(`Left out: ${namesOf(unbuilt)}, still being loaded ${see}.`)

  const awaiting = all.filter((repo) => repo.awaited > 0 && repo.has_gap)
  if (awaiting.length > 0) {
    const count = awaiting.reduce((sum, repo) => sum + repo.awaited, 0)
    context.notice(`Left out: ${counted(count, 'commit')} of ${namesOf(awaiting)} not yet in the warehouse.`)
  }
  const repos = modelsIn(context.repos, progress)
  if (repos.reduce((sum, { commits }) => sum + commits, 0) <= fewCommits) context.useOneThread()
  const unjoined = repos.filter(({ key }) => !progress.peopleOf(key).isCurrent)
  if (unjoined.length > 0) {
    const rows = await peopleRows(context.select, unjoined)
    for (const repo of unjoined) repo.unjoined = rows.get(repo.key)
  }
  return { repos, progress }
}

const chunkReads = new SharedReads()

/** Runs a query that reads only listed chunks. They never change, so any question's rows of it will do. */
export const selectFromChunks = <Row>({ select }: QueryContext, query: Sql) =>
  chunkReads.since(0, select)<Row>(query)

export const undated = sql`toDateTime64('1900-01-01', 0, 'UTC')`

/** Added to the number of a path or file, `slot` makes it unique among all the repositories. */
const slotOf = (repos: ModelledRepo[]) =>
  sql`bitShiftLeft(toUInt64(${perRepo(repos, (_, index) => index)}), 32) AS slot`

/** The name of the repository that has this `slot`. */
export const repoOfSlot = (repos: ModelledRepo[], slot: Sql) =>
  sql`CAST(${repos.map(({ name }) => name)} AS Array(String))[bitShiftRight(${slot}, 32) + 1]`

/** The rows of `model_commits`, with `repo`, `slot`, `commit`, and `time`, which is `date` or else null. */
export const commitRows = (repos: ModelledRepo[], date = sql`sort_time`) => sql`(
  SELECT *, ${repoName(repos)} AS repo, ${slotOf(repos)}, lower(hex(id)) AS commit, nullIf(${date}, ${undated}) AS time
  FROM model_commits WHERE ${inChunks(repos)})`

/** The rows of `model_paths`, with `repo`, `slot`, and `place`, which is the path's number in its slot. */
export const pathRows = (repos: ModelledRepo[]) => sql`(
  SELECT *, ${repoName(repos)} AS repo, ${slotOf(repos)}, slot + number AS place
  FROM model_paths WHERE ${inChunks(repos)})`

/** ClickHouse refuses a constant array of over a million items. */
const mostInArray = 900_000

/**
 * Looks a number up among up to `size` rows of `key` and `value`. Unlike a join, this works on the items of an
 * array, so a commit stays one row.
 */
export function lookUp(key: Sql, rows: Sql, otherwise: Sql, size = 1): Sql {
  const slices = Math.ceil(size / mostInArray) || 1
  let found = otherwise
  for (let slice = 0; slice < slices; slice++) {
    // Taking both arrays out of one tuple would make ClickHouse copy them at each step of its planning.
    const all = (column: Sql) =>
      sql`(SELECT groupArray(${column}) FROM (SELECT * FROM (${rows}) WHERE key % ${slices} = ${slice} ORDER BY key))`
    found = sql`transform(${key}, ${all(sql`key`)}, ${all(sql`value`)}, ${found})`
  }
  return found
}

export const countPaths = (repos: ModelledRepo[]) => repos.reduce((sum, { paths }) => sum + paths, 0)

/**
 * For a commit's row, a number below 2^24 for each of its paths: `value` on that path's row. `paths` must have every
 * row of `pathRows`. The numbers are packed into one string, since ClickHouse takes seconds and gigabytes to plan a query
 * that has an array of a million items.
 */
export function mapPaths(repos: ModelledRepo[], paths: Sql, value: Sql): Sql {
  const table = sql`(
    SELECT arrayStringConcat(groupArray(char(n, bitShiftRight(n, 8), bitShiftRight(n, 16))))
    FROM (SELECT toUInt32(${value}) AS n FROM ${paths} ORDER BY place))`
  let count = 0
  const firsts = repos.map(({ paths }) => (count += paths) - paths)
  const first = perRepo(repos, (_, index) => firsts[index]!)
  return sql`arrayMap(p -> assumeNotNull(reinterpretAsUInt32(substring(${table}, 3 * (${first} + p) + 1, 3))), paths)`
}

/** Splits repositories into groups of up to this many commits. A larger repository is a group by itself. */
export function* batchesOf(repos: ModelledRepo[], most: number): Generator<ModelledRepo[]> {
  for (const left = [...repos]; left.length > 0;) {
    let commits = 0
    const end = left.findIndex((repo, index) => (commits += repo.commits) > most && index > 0)
    yield left.splice(0, end < 0 ? left.length : end)
  }
}

const commitsAtOnce = 200_000

/** The commits that have other parents than just the one numbered before them. */
interface GraphRow {
  repo_key: string
  numbers: number[]
  their_parents: number[][]
}

/** Runs `work` on each repository's graph, which it must not change. Only some are in memory at a time. */
export async function mapGraphs<T>(
  context: QueryContext,
  repos: ModelledRepo[],
  work: (graph: Graph, repo: ModelledRepo) => T,
): Promise<Map<string, T>> {
  const results = new Map<string, T>()
  // Most commits follow the one before, so each graph starts as a copy of one straight line.
  const line: Graph = []
  for (const batch of batchesOf(repos, commitsAtOnce)) {
    const query = sql`
      SELECT repo_key, groupArray(number) AS numbers, groupArray(parents) AS their_parents
      FROM model_commits WHERE ${inChunks(batch)} AND (length(parents) != 1 OR parents[1] != number - 1) GROUP BY repo_key`
    // Shared rows stay in memory for a while, so a larger read is not shared.
    const isSmall = batch.length === repos.length && batch[0]!.commits <= commitsAtOnce
    const rows = await (isSmall
      ? selectFromChunks<GraphRow>(context, query)
      : context.select<GraphRow>(query))
    const rowOf = new Map(rows.map((row) => [row.repo_key, row]))
    for (const repo of batch) {
      while (line.length < repo.commits) line.push([line.length - 1])
      const [graph, others] = [line.slice(0, repo.commits), rowOf.get(repo.key)]
      others?.numbers.forEach((number, at) => (graph[number] = others.their_parents[at]!))
      results.set(repo.key, work(graph, repo))
    }
  }
  return results
}

/** Holds 1 for each of these commits. */
export function marksOf(repo: ModelledRepo, commits: number[]): Uint8Array {
  const marks = new Uint8Array(repo.commits)
  for (const commit of commits) marks[commit] = 1
  return marks
}

/** Whether a commit's row is one that a walk has marked. The query holds one bit for each commit. */
export function isMarked(repos: ModelledRepo[], marksIn: (key: string) => Uint8Array | undefined): Sql {
  let size = 0
  const starts = repos.map(({ commits }) => (size += Math.ceil(commits / 8)) - Math.ceil(commits / 8))
  const bits = Buffer.alloc(size)
  repos.forEach(({ key }, index) => {
    const marks = marksIn(key) ?? new Uint8Array()
    for (let commit = 0; commit < marks.length; commit++)
      if (marks[commit]) bits[starts[index]! + (commit >> 3)]! |= 1 << (commit & 7)
  })
  if (!bits.some(Boolean)) return sql`false`
  const at = sql`${perRepo(repos, (_, index) => starts[index]!)} + intDiv(number, 8) + 1`
  return sql`bitTest(reinterpretAsUInt8(substring(unhex(${bits.toString('hex')}), ${at}, 1)), number % 8)`
}

/** A condition that is true of every commit that several of the repositories may hold, or nothing if they can share none. */
export function mayRepeat(repos: ModelledRepo[]): Sql | undefined {
  // Comparing ids is costly, and only repositories with a root in common can share a commit, unless one lacks its roots.
  const holders = new Map<string, number>()
  for (const root of repos.flatMap(({ roots }) => roots)) holders.set(root, (holders.get(root) ?? 0) + 1)
  const forks = repos.filter(({ roots }) => roots.some((root) => holders.get(root)! > 1))
  const partial = repos.length > 1 ? repos.filter(({ is_whole }) => !is_whole) : []
  if (forks.length + partial.length === 0) return undefined
  return sql`(${inChunks(forks)} OR id IN (SELECT id FROM model_commits WHERE ${inChunks(partial)}))`
}

/** Keeps one row of a commit that several of the repositories hold: the first by `order`. */
export function oncePerCommit(repos: ModelledRepo[], rows: Sql, order: Sql): Sql {
  const repeats = mayRepeat(repos)
  if (!repeats) return rows
  return sql`(
    SELECT * FROM ${rows} WHERE NOT ${repeats}
    UNION ALL
    SELECT * FROM (SELECT * FROM ${rows} WHERE ${repeats} ORDER BY id, ${order}, repo_key LIMIT 1 BY id))`
}
