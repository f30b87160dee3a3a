// The routes that watch and tend the pipeline. Only the wait is open to a token with --repos: every count
// and name here is of all repositories together.
import type { FastifyReply } from 'fastify'
import * as z from 'zod'
import { errorMessage, HttpError } from '../../runtime/errors.ts'
import { abortOnDisconnect, type App } from '../../runtime/http-server.ts'
import { listOf, notices, ok, optionalBody, refusal, rowsOf, timeText } from '../../runtime/route-schemas.ts'
import { listArchive } from '../../storage/archive/names.ts'
import type { ObjectStore } from '../../storage/archive/object-store.ts'
import { verifyArchive } from '../../storage/archive/verify.ts'
import type { EventLog } from '../../storage/log/event-log.ts'
import {
  dismissDeadLetters,
  listDeadLetters,
  replayDeadLetters,
} from '../../storage/warehouse/dead-letters.ts'
import type { Warehouse } from '../../storage/warehouse/warehouse.ts'
import { readStatus } from './status.ts'
import { flushArchive, waitForAnswers, waitForWarehouse } from './wait.ts'

export interface PipelineParts {
  log: EventLog
  store: ObjectStore
  warehouse: Warehouse
}

const [text, count] = [z.string(), z.number()]

const waiting = {
  body: optionalBody({ timeout: count.min(0).max(86_400).default(60).describe('in seconds') }),
  response: { 200: ok, 504: refusal('The time ran out.') },
}

/** Answers 503 where the log or the archive fails. */
const unlessDown = <T>(answer: Promise<T>) =>
  answer.catch((error: unknown) => {
    throw error instanceof HttpError ? error : new HttpError(503, errorMessage(error))
  })

export function pipelineRoutes(app: App, { log, store, warehouse }: PipelineParts): void {
  const stopping = new AbortController()
  app.addHook('preClose', async () => stopping.abort(new HttpError(503, 'the server is stopping')))

  const untilAnswered = (log: EventLog, signal: AbortSignal) =>
    waitForAnswers(log, (query) => warehouse.select(query), signal)

  async function wait(until: typeof flushArchive, seconds: number, reply: FastifyReply) {
    const signal = abortOnDisconnect(reply, stopping.signal, AbortSignal.timeout(Math.ceil(seconds * 1000)))
    await until(log, signal).catch((error: unknown) => {
      throw signal.reason instanceof HttpError ? signal.reason : error
    })
    return { status: 'ok' as const }
  }

  app.get(
    '/v1/status',
    {
      config: { access: ['read'], allRepos: true },
      schema: {
        summary: 'Count what went into and came out of each stage',
        response: {
          200: rowsOf({
            stage: text,
            events_in: count.nullable(),
            events_out: count.nullable(),
            lag_events: count,
            lag_seconds: count,
            dead_letters: count.nullable(),
          }).extend({ notices }),
        },
      },
    },
    () => unlessDown(readStatus(log, warehouse)),
  )

  app.post(
    '/v1/status/wait',
    {
      config: { access: ['ingest', 'read'] },
      schema: {
        summary: 'Wait until all that was accepted can be queried',
        querystring: z.strictObject({
          for: z
            .enum(['answers', 'facts'])
            .default('answers')
            .describe('`facts` does not wait for the model'),
        }),
        ...waiting,
      },
    },
    ({ body, query }, reply) =>
      wait(query.for === 'facts' ? waitForWarehouse : untilAnswered, body.timeout, reply),
  )

  app.get(
    '/v1/archive',
    {
      schema: {
        summary: "List the archive's files",
        response: {
          200: rowsOf({
            file: text,
            type: text,
            hour: timeText,
            log: text,
            partition: count,
            first: count,
            last: count,
            bytes: count,
          }).extend({ notices }),
        },
      },
    },
    async () => {
      const { files } = await unlessDown(listArchive(store))
      const rows = files.map(({ key, type, hour, logId, partition, first, last, bytes }) => {
        return { file: key, type, hour: `${hour}:00:00Z`, log: logId, partition, first, last, bytes }
      })
      return { rows, notices: [`${rows.length} files in ${store.location}`] }
    },
  )

  app.post(
    '/v1/archive/flush',
    { schema: { summary: 'Wait until all that was accepted is in a sealed file', ...waiting } },
    ({ body }, reply) => wait(flushArchive, body.timeout, reply),
  )

  app.post(
    '/v1/archive/verify',
    {
      schema: {
        summary: 'Check every archive file, and look for missing offsets',
        body: optionalBody({}),
        response: {
          200: z.object({
            files: count,
            rows: count,
            faults: z.array(z.object({ kind: text, where: text, detail: text })),
            notices,
          }),
        },
      },
    },
    async (_, reply) => {
      const committed = await unlessDown(log.checkpoints('archive'))
      return unlessDown(verifyArchive(store, committed, abortOnDisconnect(reply, stopping.signal)))
    },
  )

  app.get(
    '/v1/dead-letters',
    {
      schema: {
        summary: 'List the events that could not be stored',
        querystring: z.strictObject({
          bytes: z.enum(['true', 'false']).optional().describe('also give their Avro bytes, in base64'),
        }),
        response: {
          200: rowsOf({
            id: text,
            type: text,
            received: timeText,
            origin: text,
            events: count,
            reason: text,
            bytes: text.optional(),
          }),
        },
      },
    },
    async ({ query }) => ({ rows: await listDeadLetters(warehouse, query.bytes === 'true') }),
  )

  for (const [action, summary, resolve] of [
    ['replay', 'Try to store dead letters again', replayDeadLetters],
    ['dismiss', 'Give up on dead letters', dismissDeadLetters],
  ] as const) {
    app.post(
      `/v1/dead-letters/${action}`,
      {
        schema: {
          summary,
          body: z.strictObject({
            ids: z.union(
              [z.literal('all'), listOf(text, 10_000).refine((ids) => ids.length > 0, 'must not be empty')],
              'must be "all", or a list of up to 10,000 ids',
            ),
          }),
          response: {
            200: rowsOf({
              id: text,
              state: z.enum(['open', 'replayed', 'dismissed']),
              reason: text.nullable(),
            }),
          },
        },
      },
      async ({ body }) => ({ rows: await resolve(warehouse, body.ids) }),
    )
  }
}
