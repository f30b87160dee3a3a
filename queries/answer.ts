// Answers a named question: finds its repositories, and gathers rows and notices.
import type { ClickHouseSettings } from '@clickhouse/client'
import type { Caller } from '../runtime/http/http-server.ts'
import { UsageError } from '../runtime/errors.ts'
import type { Settings } from '../runtime/settings.ts'
import { type Format, formats, rowsIn } from '../storage/warehouse/client/formats.ts'
import { holdBack, type Warehouse } from '../storage/warehouse/warehouse.ts'
import { plainOf, typeOf } from './columns.ts'
import { compare } from './compare.ts'
import type { Check, QueryContext, Repo, Rows } from './context.ts'
import { answerLimits, limitMet, withinShare } from './limits.ts'
import type { SharedValues } from './options.ts'
import { typedQuery } from './parquet.ts'
import type { Question } from './question.ts'
import { type QuestionName, questions } from './questions.ts'
import { findRepos } from './scope/repos.ts'
import type { SharedReads } from './shared-reads.ts'
import { Sql, sql } from '../storage/warehouse/sql.ts'

export interface QueryParts {
  warehouse: Warehouse
  settings: Settings
  caller: Caller
  /** Cancels every query of the question. */
  signal: AbortSignal
  /** Leaves out the notices that take a query of their own, unless there are no rows. */
  isBrief?: boolean
  /** What other questions have read. This one may use any read that began after it arrived, or after the last write. */
  reads?: SharedReads
  /** Watches ask about one repository, and share the queries that they have in common. */
  only?: QueryContext['only'] & { repo: Repo; answered: Map<string, Promise<string>> }
}

const querySettings: ClickHouseSettings = {
  // A join keeps its right side in memory. ClickHouse would swap the sides by a guess, which can take five times as much.
  query_plan_join_swap_table: 0,
  query_plan_merge_expressions: 0, // With it, planning copies the long strings of `mapPaths` many times.
  query_plan_optimize_lazy_materialization: 0, // With it, 26.7 can fail on a lambda in a sorted query with a limit.
  enable_positional_arguments: 0, // A sort key that reduces to a constant would be taken for a column's number.
  use_query_condition_cache: 0, // It would hash each long constant in a query, and does nothing under FINAL.
  enable_extended_results_for_datetime_functions: 1, // Without it, dates outside 1970 to 2106 would wrap.
  output_format_json_named_tuples_as_objects: 1,
  max_bytes_before_external_group_by: '400000000', // Larger groupings go through the disk.
}

/** Up to this many rows are fetched at once, which saves a query and a connection. More are streamed. */
const fewRows = 1000

/** Finds the repositories that the options and the token allow. */
export async function begin(options: SharedValues, parts: QueryParts) {
  const { warehouse, settings, caller, signal, reads, only } = parts
  const tuned = { ...querySettings }
  const run = async <Row>(query: Sql, limits?: ClickHouseSettings): Promise<Rows<Row>> => {
    const asked =
      only?.answered.get(query.text) ??
      warehouse.selectText(query, withinShare(caller, signal, { ...tuned, ...limits }))
    only?.answered.set(query.text, asked)
    const text = await asked.catch((error: unknown) => {
      throw limitMet(error, settings) ?? error
    })
    const { meta, data } = JSON.parse(text) as { meta: { name: string }[]; data: Row[] }
    return { columns: meta.map(({ name }) => name), rows: data }
  }
  const select = async <Row>(query: Sql) => (await run<Row>(query)).rows
  const selectShared =
    reads?.since(Math.min(caller.share.arrived, warehouse.unchangedSince()), select) ?? select

  const notices: string[] = []
  const checks: ReturnType<Check>[] = []
  const explanations: Check[] = []
  const countable: Sql[] = []
  const context: QueryContext = {
    options,
    caller,
    repos: only ? [only.repo] : await findRepos(selectShared, caller, options.repo),
    only,
    wanted: (options.limit || 1e9) + 1,
    select,
    selectShared,
    rows: (query) => run(sql`${query} LIMIT ${context.wanted}`, answerLimits),
    countsAs: (rows) => void countable.push(rows),
    useOneThread: () => void (tuned.max_threads = 1),
    notice: (text) => void notices.push(text),
    meanwhile(check) {
      if (parts.isBrief) return context.ifEmpty(check)
      checks.push(check())
      checks.at(-1)!.catch(() => {}) // The answer awaits the check later, unless it fails first.
    },
    ifEmpty: (explain) => void explanations.push(explain),
  }
  return { context, notices, checks, explanations, countable }
}

/** Finds the rows, or the query that gives them. `gatherNotices` waits for the checks that run beside them. */
async function ask(name: QuestionName, options: SharedValues, parts: QueryParts, firstNotices: string[]) {
  const question: Question = questions[name]
  const { context, notices, checks, explanations, countable } = await begin(
    { ...options, repo: options.repo ?? [] },
    parts,
  )
  notices.push(...firstNotices)
  if (context.repos.length === 0 && question.options.repo)
    context.notice('No repository is recorded yet (see `revtap hook install` and `revtap backfill`).')

  if (options.order === 'change' && !options.compare) throw new UsageError('--order change needs --compare')
  const answerer = questions[name].answer as (context: QueryContext) => Promise<Sql>
  let found: Sql | Rows = await (options.compare ? compare(context, question, answerer) : answerer(context))
  if (found instanceof Sql && context.wanted <= fewRows + 1) found = await context.rows(found)

  async function gatherNotices(isEmpty: boolean): Promise<string[]> {
    if (isEmpty) checks.push(...explanations.map((explain) => explain()))
    const late = (await Promise.all(checks)).flatMap((texts) => texts ?? [])
    return [...new Set([...notices, ...late])]
  }
  return { question, context, found, gatherNotices, countable }
}

/** How many rows the answer has with no limit. */
export async function countAnswer(name: QuestionName, options: SharedValues, parts: QueryParts) {
  const { context, found, countable } = await ask(
    name,
    { ...options, limit: 0 },
    { ...parts, isBrief: true },
    [],
  )
  return found instanceof Sql ? countRows(context, countable[0] ?? found) : found.rows.length
}

/** Gives the rows alone. */
export async function answerRows(name: QuestionName, options: SharedValues, parts: QueryParts) {
  const { context, found } = await ask(name, options, { ...parts, isBrief: true }, [])
  return (found instanceof Sql ? await context.rows(found) : found).rows
}

const moreRows = ({ limit }: SharedValues) => `There are more rows than the ${limit} given (see --limit).`

/** Gives the answer as Parquet, which has no place for the notices. */
export async function answerAsParquet(
  name: QuestionName,
  options: SharedValues,
  parts: QueryParts,
  firstNotices: string[],
) {
  const { question, context, found, gatherNotices } = await ask(name, options, parts, firstNotices)
  const limit = options.limit || 1e15
  const [columns, count] =
    found instanceof Sql
      ? await Promise.all([
          columnsOf(context, found),
          countRows(context, sql`${found} LIMIT ${options.limit + 1}`),
        ])
      : [found.columns, found.rows.length]
  const notices = [...(await gatherNotices(count === 0)), ...(count > limit ? [moreRows(options)] : [])]
  const shown =
    found instanceof Sql ? sql`${found} LIMIT ${limit}` : { columns, rows: found.rows.slice(0, limit) }
  const query = typedQuery(
    shown,
    columns.map((name) => [name, plainOf(question.columns[name]!)]),
  )
  return { bytes: await stream(query, parts, formats.parquet), notices }
}

const columnsOf = async ({ select }: QueryContext, query: Sql) =>
  (await select<{ name: string }>(sql`DESCRIBE (${query})`)).map(({ name }) => name)

const countRows = async ({ select }: QueryContext, query: Sql) =>
  (await select<{ count: number }>(sql`SELECT count() AS count FROM (${query})`))[0]!.count

/** Gives the rows as they come. Whether the limit cut them is told after the last, unless `noticesFirst` is set. */
export async function answer(
  name: QuestionName,
  options: SharedValues,
  parts: QueryParts & { noticesFirst?: boolean },
  firstNotices: string[] = [],
) {
  const { question, context, found, gatherNotices } = await ask(name, options, parts, firstNotices)
  const isCut =
    parts.noticesFirst &&
    options.limit > 0 &&
    options.limit <
      (found instanceof Sql
        ? await countRows(context, sql`${found} LIMIT ${context.wanted}`)
        : found.rows.length)
  const { columns, rows, isEmpty } =
    found instanceof Sql ? await streamed(context, found, parts) : gathered(found)
  const notices = [...(await gatherNotices(isEmpty)), ...(isCut ? [moreRows(options)] : [])]

  // One row more than the limit was asked for, which tells whether any were left out.
  async function* withinLimit() {
    let room = options.limit || Infinity
    for await (const texts of rows) {
      yield texts.slice(0, room)
      room -= texts.length
      if (room < 0) return void notices.push(moreRows(options))
      await parts.caller.share.nextTurn()
    }
  }
  return {
    columns: columns.map((name) => ({ name, type: typeOf(question.columns[name]!) })),
    notices,
    rows: withinLimit(),
  }
}

function gathered(found: Rows) {
  function* rows() {
    for (let start = 0; start < found.rows.length; start += fewRows) {
      yield found.rows.slice(start, start + fewRows).map((row) => JSON.stringify(row))
    }
  }
  return { columns: found.columns, rows: rows(), isEmpty: found.rows.length === 0 }
}

function stream(query: Sql, { warehouse, settings, caller, signal }: QueryParts, format: Format) {
  const options = withinShare(caller, signal, {
    ...warehouse.limits,
    ...querySettings,
    ...holdBack(16e6),
    // With these, a sort holds subjects instead of whole messages, and spills to disk early.
    query_plan_execute_functions_after_sorting: 0,
    max_block_size: '16384',
    max_bytes_before_external_sort: '120000000',
    max_bytes_ratio_before_external_sort: 0,
    prefer_external_sort_block_bytes: '2000000',
    max_bytes_before_external_join: '700000000', // Larger joins go through the disk.
  })
  return warehouse.stream(query, format, options).catch((error: unknown) => {
    throw limitMet(error, settings) ?? error
  })
}

/** Passes on ClickHouse's own text of each row, however many there are. */
async function streamed(context: QueryContext, query: Sql, parts: QueryParts) {
  const limited = context.options.limit === 0 ? query : sql`${query} LIMIT ${context.wanted}`
  const batches = rowsIn(await stream(limited, parts, formats.objects))
  const first = (await batches.next()).value
  const columns = first ? Object.keys(JSON.parse(first[0]!) as object) : await columnsOf(context, query)
  async function* rows() {
    if (first) yield first
    yield* batches
  }
  return { columns, rows: rows(), isEmpty: !first }
}
