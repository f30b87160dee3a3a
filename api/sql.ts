// An admin's own SQL. ClickHouse itself holds it to reading, which no check of the text could do.
import { ClickHouseError } from '@clickhouse/client'
import { isSafeNumber, parse } from 'lossless-json'
import * as z from 'zod'
import { UsageError } from '../runtime/errors.ts'
import { abortOnDisconnect, type App } from '../runtime/http-server.ts'
import { notices, refusal, rowsOf, streamOf } from '../runtime/route-schemas.ts'
import type { QueryParts } from '../queries/answer.ts'
import { answerLimits, limitMet } from '../queries/limits.ts'

// Read-only mode still lets these through, or passes over them in silence.
const command = /^(?:\s|--.*\n|#.*\n|\/\*(?:[^*]|\*(?!\/))*\*\/)*(kill|system|backup|restore|set|use)\b/i

export const answerOf = (columns: z.ZodRawShape) =>
  rowsOf(columns).extend({ columns: z.array(z.object({ name: z.string(), type: z.string() })), notices })

export const pastQueryLimit = refusal('The query met a limit on time, memory or size.')

export function sqlRoutes(app: App, parts: Pick<QueryParts, 'warehouse' | 'settings'>): void {
  app.post(
    '/v1/sql',
    {
      schema: {
        summary: 'Run one read-only SELECT',
        body: z.strictObject({ sql: z.string().trim().min(1) }),
        response: {
          200: streamOf(answerOf({}).extend({ rows: z.array(z.looseObject({})) })),
          400: refusal('ClickHouse refuses the statement.'),
          422: pastQueryLimit,
        },
      },
    },
    ({ body }, reply) => runSql(body.sql, { ...parts, signal: abortOnDisconnect(reply) }),
  )
}

async function runSql(sql: string, parts: Pick<QueryParts, 'warehouse' | 'settings' | 'signal'>) {
  if (command.test(sql)) throw new UsageError('only a query that reads can be run here')
  // Level 1 also keeps the query from lifting its limits, and from table functions that reach outside.
  const settings = { ...answerLimits, readonly: '1' }
  const text = await parts.warehouse
    .selectText(sql, 'JSON', {}, { signal: parts.signal, settings })
    .catch((error: unknown) => {
      throw (
        limitMet(error, parts.settings) ??
        (error instanceof ClickHouseError ? new UsageError(error.message) : error)
      )
    })

  const { meta, data } = parsed(text)
  if (!Array.isArray(meta) || !Array.isArray(data) || Array.isArray(data[0])) {
    throw new UsageError('give one SELECT, with no FORMAT clause (see --format)')
  }
  return { rows: data, columns: meta, notices: [] }
}

/** A number that JavaScript would round, such as a 64-bit hash, is given as a string. */
function parsed(text: string): { meta?: unknown; data?: unknown } {
  try {
    return parse(text, undefined, (digits) => (isSafeNumber(digits) ? Number(digits) : digits)) ?? {}
  } catch {
    return {}
  }
}
