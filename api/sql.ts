// Runs an admin's own SQL. ClickHouse's read-only mode keeps it from writing, which no check of the text could do.
import type { Readable } from 'node:stream'
import { ClickHouseError } from '@clickhouse/client'
import { isSafeNumber, parse } from 'lossless-json'
import * as z from 'zod'
import type { Select } from '../model/store/state.ts'
import { waitForFleet } from '../model/store/wait.ts'
import type { QueryParts } from '../queries/answer.ts'
import { answerLimits, limitMet, withinShare } from '../queries/limits.ts'
import { waitMilliseconds } from '../queries/scope/models.ts'
import { UsageError } from '../runtime/errors.ts'
import { abortOnDisconnect, type App } from '../runtime/http/http-server.ts'
import { notices, refusal, rowsOf, streamOf } from '../runtime/http/route-schemas.ts'
import { type Format, formats as forms, rowsIn } from '../storage/warehouse/client/formats.ts'
import { Sql } from '../storage/warehouse/sql.ts'
import { holdBack, type Warehouse } from '../storage/warehouse/warehouse.ts'
import { formatDescription, formats, sendParquet, sendRows } from './formats.ts'

// Read-only mode would still run these statements, or ignore them without an error.
const command = /^(?:\s|--.*\n|#.*\n|\/\*(?:[^*]|\*(?!\/))*\*\/)*(kill|system|backup|restore|set|use)\b/i

/** Whether a query may read what the model works out. A false match only costs a wait. */
const readsModel = (text: string) =>
  /\b(on_default_branch|commit_components|files|people)\b/.test(text) ||
  (/\bcommits\b/.test(text) && /[^(]\*/.test(text))

export const answerOf = (columns: z.ZodRawShape) =>
  rowsOf(columns).extend({ columns: z.array(z.object({ name: z.string(), type: z.string() })), notices })

export const pastQueryLimit = refusal('The query met a limit on time, memory or size.')

export function sqlRoutes(app: App, parts: Pick<QueryParts, 'warehouse' | 'settings'>): void {
  app.post(
    '/v1/sql',
    {
      schema: {
        summary: 'Run one read-only SELECT',
        body: z.strictObject({
          sql: z.string().trim().min(1),
          format: z.enum(formats).default('json').describe(formatDescription),
        }),
        response: {
          200: streamOf(answerOf({}).extend({ rows: z.array(z.looseObject({})) })),
          400: refusal('ClickHouse refuses the statement.'),
          422: pastQueryLimit,
        },
      },
    },
    async ({ body, caller, notices, audit }, reply) => {
      // Even a query that fails can show data, in its error. Its text may hold a secret, and is left out.
      await audit.record('sql')
      const signal = abortOnDisconnect(reply)
      if (readsModel(body.sql)) notices.push(...(await awaitModel(parts.warehouse, signal)))
      const run = (format: Format) => runSql(body.sql, format, { ...parts, caller, signal })
      if (body.format === 'parquet') return sendParquet(reply, { bytes: await run(forms.parquet), notices })
      return sendRows(reply, body.format, await asAnswer(await run(forms.arrays), notices, caller))
    },
  )
}

/** Waits as a question does, so that the model has the commits that the query will find in the facts. */
async function awaitModel(warehouse: Warehouse, signal: AbortSignal): Promise<string[]> {
  const select: Select = (query) => warehouse.select(query, { signal })
  const behind = await waitForFleet(select, AbortSignal.timeout(waitMilliseconds))
  return behind.length > 0
    ? ['The model, and so `on_default_branch`, lacks the newest events (see `revtap status --wait`).']
    : []
}

async function runSql(
  text: string,
  format: Format,
  parts: Pick<QueryParts, 'warehouse' | 'settings' | 'caller' | 'signal'>,
) {
  const { warehouse, settings, caller, signal } = parts
  if (command.test(text)) throw new UsageError('only a query that reads can be run here')
  const limits = withinShare(caller, signal, {
    ...warehouse.limits,
    ...answerLimits,
    ...holdBack(256e6),
    // Level 1 also keeps the query from lifting its limits, and from table functions that reach outside.
    readonly: '1',
  })
  return warehouse.stream(new Sql(text), format, limits).catch((error: unknown) => {
    throw (
      limitMet(error, settings) ?? (error instanceof ClickHouseError ? new UsageError(error.message) : error)
    )
  })
}

async function asAnswer(stream: Readable, notices: string[], caller: QueryParts['caller']) {
  const lines = rowsIn(stream)
  let first: string[] = []
  while (first.length < 2) {
    const { done, value } = await lines.next()
    if (done) throw new UsageError('give one SELECT')
    first = first.concat(value)
  }
  const [names, types] = first.splice(0, 2).map((line) => JSON.parse(line) as string[]) as [
    string[],
    string[],
  ]
  const toObject = (line: string) => {
    const values = parseExactly(line) as unknown[]
    return JSON.stringify(Object.fromEntries(names.map((name, index) => [name, values[index]])))
  }
  async function* rows() {
    for (let some: string[] | undefined = first; some; some = (await lines.next()).value) {
      yield some.map(toObject)
      await caller.share.nextTurn()
    }
  }
  return { columns: names.map((name, index) => ({ name, type: types[index]! })), notices, rows: rows() }
}

/** A number that JavaScript would round, such as a 64-bit hash, is given as a string. */
const parseExactly = (json: string): unknown =>
  /[\d.]{16}/.test(json)
    ? parse(json, undefined, (digits) => (isSafeNumber(digits) ? Number(digits) : digits))
    : JSON.parse(json)
