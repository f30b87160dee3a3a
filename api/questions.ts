// A route for each question in the catalog.
import type { FastifyReply } from 'fastify'
import pTimeout from 'p-timeout'
import * as z from 'zod'
import { answer, answerAsParquet, countAnswer } from '../queries/answer.ts'
import { type ColumnType, typeOf } from '../queries/columns.ts'
import type { SharedValues, Values } from '../queries/options.ts'
import type { Question } from '../queries/question.ts'
import { type QuestionName, questions } from '../queries/questions.ts'
import { SharedReads } from '../queries/shared-reads.ts'
import { optionsSchema } from '../queries/values.ts'
import { HttpError } from '../runtime/errors.ts'
import { abortOnDisconnect, type App } from '../runtime/http/http-server.ts'
import { checkInput, quoted, refusal, rowsOf, streamOf, timeText } from '../runtime/http/route-schemas.ts'
import type { Settings } from '../runtime/settings.ts'
import { waitForWarehouse } from '../storage/log/catch-up.ts'
import type { EventLog } from '../storage/log/event-log.ts'
import type { Warehouse } from '../storage/warehouse/warehouse.ts'
import { formatDescription, formats, inMilliseconds, sendParquet, sendRows } from './formats.ts'
import { answerOf, pastQueryLimit } from './sql.ts'

export interface QuestionParts {
  warehouse: Warehouse
  log: EventLog
  settings: Settings
}

const columnSchemas: Record<ColumnType, z.ZodType> = {
  text: z.string(),
  commit: z.string(),
  command: z.string(),
  time: timeText,
  number: z.number(),
  percent: z.number(),
  flag: z.boolean(),
  list: z.array(z.string()),
  table: z.array(z.looseObject({})),
}

const format = {
  type: 'choice',
  choices: [...formats, 'count'],
  default: 'json',
  description: `${formatDescription} \`count\` gives only \`{"count": N}\`, the number of rows with no limit.`,
} as const

const times = {
  type: 'choice',
  choices: ['iso', 'ms'],
  default: 'iso',
  description: 'how JSON and CSV give times: as ISO 8601 text, or as milliseconds since 1970',
} as const

const brief = {
  type: 'flag',
  description: 'leave out the notices that take a query of their own, unless there are no rows',
} as const

/** The options that only HTTP has. The default of `limit` depends on the format, so it is applied later. */
const httpOptions = ({ options }: Question) => ({
  ...options,
  ...(options.limit && {
    limit: {
      ...options.limit,
      default: undefined,
      description: `${options.limit.description} (default: ${options.limit.default} in JSON, and all in CSV and Parquet)`,
    },
  }),
  format,
  times,
  brief,
})

type HttpValues = Partial<SharedValues> &
  Values<{ format: typeof format; times: typeof times; brief: typeof brief }>

const config = { access: ['read' as const], audit: false as const }

/** An option's other fields are for revtap's own use. */
const publicFields =
  'type description value repeats choices default minimum maximum argument orFile alone'.split(' ')

const describeQuestions = () =>
  Object.entries<Question>(questions).map(([name, { summary, options, columns }]) => ({
    name,
    summary,
    options: Object.entries(options).map(([name, option]) => ({
      name,
      ...(Object.fromEntries(
        Object.entries(option).filter(([field]) => publicFields.includes(field)),
      ) as Pick<typeof option, 'type'>),
    })),
    columns: Object.entries(columns).map(([name, column]) => ({ name, type: typeOf(column) })),
  }))

/** Lists the questions, also to a caller who names one that does not exist. */
export function catalogRoutes(app: App): void {
  const named = z.array(z.object({ name: z.string(), type: z.string() }))

  app.get(
    '/v1/queries',
    {
      config,
      schema: {
        summary: 'List the named questions, with their options and columns',
        response: { 200: rowsOf({ name: z.string(), summary: z.string(), options: named, columns: named }) },
      },
    },
    async () => ({ rows: describeQuestions() }),
  )

  app.route({
    method: ['GET', 'POST'],
    url: '/v1/queries/:name',
    config,
    schema: { hide: true, params: z.strictObject({ name: z.string() }), querystring: z.unknown() },
    handler({ params }) {
      throw new HttpError(
        404,
        `there is no question ${quoted(params.name)}: there are ${Object.keys(questions).join(', ')}`,
      )
    },
  })
}

/** Whoever asks what was done expects to see what they did a moment ago. Gives a notice if that is not sure. */
async function awaitAudit({ log }: QuestionParts, { request }: FastifyReply): Promise<string[]> {
  const signal = AbortSignal.timeout(3000)
  const landed = request.audit.recorder.flush().then(() => waitForWarehouse(log, signal))
  return pTimeout(landed, { milliseconds: 3500 }).then(
    () => [],
    () => ['The newest entries may be missing (see `revtap status`).'],
  )
}

export function questionRoutes(app: App, parts: QuestionParts): void {
  const reads = new SharedReads()
  for (const [name, question] of Object.entries<Question>(questions)) {
    const columns = Object.entries(question.columns).map(
      ([column, type]) => [column, columnSchemas[typeOf(type)].nullish()] as const,
    )
    const schema = {
      summary: question.summary.replace(/^./, (letter) => letter.toUpperCase()),
      response: {
        200: streamOf(answerOf(Object.fromEntries(columns))),
        404: refusal('No repository, ref or rule set has that name.'),
        422: pastQueryLimit,
      },
    }
    // Messages name an option as the command line does.
    const route = {
      config: question.access ? { ...config, access: [] } : config,
      validatorCompiler: checkInput('--'),
    }
    const ask = async (given: unknown, reply: FastifyReply) => {
      // A program that reads CSV or Parquet does not see the notice that rows were left out.
      const { format, times, brief: isBrief } = given as HttpValues
      const { limit = format === 'json' ? question.options.limit?.default : 0 } = given as HttpValues
      const options = { ...(given as HttpValues), limit }
      if (name === 'audit')
        reply.request.notices = [...reply.request.notices, ...(await awaitAudit(parts, reply))]
      const asking = {
        ...parts,
        caller: reply.request.caller,
        reads,
        signal: abortOnDisconnect(reply),
        isBrief,
        noticesFirst: format === 'csv',
      }
      const asked = [name as QuestionName, options as SharedValues, asking, reply.request.notices] as const
      if (format === 'count')
        return reply
          .type('application/json')
          .send(JSON.stringify({ count: await countAnswer(asked[0], asked[1], asking) }))
      if (format === 'parquet') return sendParquet(reply, await answerAsParquet(...asked))
      const found = await answer(...asked)
      const rows = times === 'ms' ? inMilliseconds(found.rows, question.columns) : found.rows
      return sendRows(reply, format, { ...found, rows })
    }
    const options = httpOptions(question)
    const [querystring, body] = [optionsSchema(options, 'url'), optionsSchema(options, 'json')]
    const path = `/v1/queries/${name}`
    app.get(path, { ...route, schema: { ...schema, querystring } }, ({ query }, reply) => ask(query, reply))
    app.post(path, { ...route, schema: { ...schema, body } }, ({ body }, reply) => ask(body, reply))
  }
}
