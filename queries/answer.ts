// Answers a named question: finds its repositories, and gathers rows and notices.
import type { ClickHouseSettings } from '@clickhouse/client'
import type { Caller } from '../runtime/http-server.ts'
import type { Settings } from '../runtime/settings.ts'
import type { Warehouse } from '../storage/warehouse/warehouse.ts'
import { changedFiles } from './answers/changed-files.ts'
import { commit } from './answers/commit.ts'
import { components } from './answers/components.ts'
import { coupling } from './answers/coupling.ts'
import { crossComponent } from './answers/cross-component.ts'
import { fixRate } from './answers/fix-rate.ts'
import { hotspots } from './answers/hotspots.ts'
import { isolation } from './answers/isolation.ts'
import { authors, ownership, whoTouched } from './answers/people.ts'
import { activity, forcePushes, pushes } from './answers/pushes.ts'
import type { Answerer, QueryContext, Rows } from './context.ts'
import { answerText, rowsText } from './answer-text.ts'
import { type Question, type QuestionName, questions } from './catalog.ts'
import { answerLimits, limitMet } from './limits.ts'
import type { SharedValues } from './options.ts'
import type { Cache } from './scope/cache.ts'
import { findRepos } from './scope/repos.ts'
import { Sql, sql } from '../storage/warehouse/sql.ts'

const answerers: { [Name in QuestionName]: Answerer<Name> } = {
  'cross-component': crossComponent,
  components,
  isolation,
  coupling,
  'fix-rate': fixRate,
  hotspots,
  authors,
  ownership,
  'who-touched': whoTouched,
  'changed-files': changedFiles,
  activity,
  pushes,
  'force-pushes': forcePushes,
  commit,
}

export interface QueryParts {
  warehouse: Warehouse
  settings: Settings
  cache: Cache
  caller: Caller
  /** Cancels every query of the question. */
  signal: AbortSignal
}

const querySettings: ClickHouseSettings = {
  compile_expressions: 0, // compiling takes longer than most questions do
  compile_aggregate_expressions: 0,
  compile_sort_description: 0,
  max_query_size: '1000000000', // lookups are in the text
  max_ast_elements: '5000000',
  max_expanded_ast_elements: '5000000',
  enable_positional_arguments: 0, // a condition to sort by may come down to a constant
  use_query_condition_cache: 0, // it would hash each lookup, and does nothing under FINAL
  enable_extended_results_for_datetime_functions: 1, // or dates outside 1970 to 2106 would wrap
  output_format_json_named_tuples_as_objects: 1,
}

/** Finds the repositories that the options and the token allow. */
export async function begin(options: SharedValues, parts: QueryParts) {
  const { warehouse, settings, cache, caller, signal } = parts
  const run = async <Row>(query: Sql, limits?: ClickHouseSettings): Promise<Rows<Row>> => {
    const text = await warehouse
      .selectText(query.text, 'JSON', {}, { signal, settings: { ...querySettings, ...limits } })
      .catch((error: unknown) => {
        throw limitMet(error, settings) ?? error
      })
    const { meta, data } = JSON.parse(text) as { meta: { name: string }[]; data: Row[] }
    return { columns: meta.map(({ name }) => name), rows: data }
  }
  const select = async <Row>(query: Sql) => (await run<Row>(query)).rows

  const notices: string[] = []
  const checks: Parameters<QueryContext['meanwhile']>[0][] = []
  const explanations: Parameters<QueryContext['ifEmpty']>[0][] = []
  const context: QueryContext = {
    options,
    caller,
    cache,
    repos: await findRepos(select, caller, options.repo),
    wanted: (options.limit || 1e9) + 1,
    select,
    rows: (query) => run(sql`${query} LIMIT ${context.wanted}`, answerLimits),
    notice: (text) => void notices.push(text),
    meanwhile(check) {
      check.catch(() => {}) // it is awaited with the answer, unless that fails first
      checks.push(check)
    },
    ifEmpty: (explain) => void explanations.push(explain),
  }
  return { context, notices, checks, explanations }
}

/** Gives the answer as `answerText`. */
export async function answer(name: QuestionName, options: SharedValues, parts: QueryParts) {
  const question: Question = questions[name]
  const { context, notices, checks, explanations } = await begin(options, parts)
  if (context.repos.length === 0)
    context.notice('No repository is recorded yet (see `revtap hook install` and `revtap backfill`).')

  const found = await (answerers[name] as (context: QueryContext) => Promise<Sql | Rows>)(context)
  const { columns, text, isEmpty, wasCut } =
    found instanceof Sql && context.options.limit === 0
      ? await streamed(context, found, parts)
      : gathered(context, found instanceof Sql ? await context.rows(found) : found, question)
  if (isEmpty) checks.push(...explanations.map((explain) => explain()))
  notices.push(...(await Promise.all(checks)).flatMap((texts) => texts ?? []))
  if (wasCut) notices.push(`There are more rows than the ${context.options.limit} given (see --limit).`)
  return answerText(
    { columns: columns.map((name) => ({ name, type: question.columns[name]! })), notices },
    text,
  )
}

function gathered(context: QueryContext, found: Rows, question: Question) {
  const rows = found.rows.slice(0, context.wanted - 1)
  // A query may select more than its question shows, for a notice.
  const columns = found.columns.filter((column) => column in question.columns)
  for (const column of found.columns) if (!columns.includes(column)) rows.forEach((row) => delete row[column])
  return {
    columns,
    text: rowsText(rows),
    isEmpty: rows.length === 0,
    wasCut: rows.length < found.rows.length,
  }
}

/** Passes on ClickHouse's own text, however long. */
async function streamed(context: QueryContext, query: Sql, { warehouse, settings, signal }: QueryParts) {
  const [described, stream] = await Promise.all([
    context.select<{ name: string }>(sql`DESCRIBE (${query})`),
    warehouse
      .stream(query.text, signal, {
        ...warehouse.limits,
        ...querySettings,
        default_format: 'JSONEachRow',
        output_format_json_array_of_rows: 1,
        // Sorts subjects and not whole messages, and spills early.
        query_plan_execute_functions_after_sorting: 0,
        max_bytes_before_external_sort: '120000000',
        max_bytes_ratio_before_external_sort: 0,
        prefer_external_sort_block_bytes: '2000000',
      })
      .catch((error: unknown) => {
        throw limitMet(error, settings) ?? error
      }),
  ])
  // ClickHouse sends a short answer in one piece.
  const chunks = stream[Symbol.asyncIterator]() as AsyncIterableIterator<Buffer>
  const first = (await chunks.next()).value as Buffer
  async function* text() {
    yield first
    yield* chunks
  }
  return {
    columns: described.map(({ name }) => name),
    text: text(),
    isEmpty: /^\[\s*\]/.test(first.toString('latin1', 0, 9)),
    wasCut: false,
  }
}
