// The routes for the pipeline's status, the archive and dead letters. Only the wait is open to a token with --repos: every count
// and name here is of all repositories together.
import type { FastifyReply } from 'fastify'
import * as z from 'zod'
import type { Select } from '../../model/store/state.ts'
import { errorMessage, HttpError } from '../../runtime/errors.ts'
import type { RequestAudit } from '../../runtime/http/audit.ts'
import { abortOnDisconnect, type App } from '../../runtime/http/http-server.ts'
import {
  listOf,
  notices,
  ok,
  optionalBody,
  refusal,
  rowsOf,
  timeText,
} from '../../runtime/http/route-schemas.ts'
import { receiptPattern } from '../../schemas/erasure/rewrite.ts'
import { listArchive } from '../../storage/archive/names.ts'
import type { ObjectStore } from '../../storage/archive/object-store.ts'
import type { EventLog } from '../../storage/log/event-log.ts'
import { sealedSchema } from '../../storage/log/sealed.ts'
import { digestSchema, makeDigest } from '../../storage/proof/digest.ts'
import { verifyAll } from '../../storage/proof/verify.ts'
import {
  dismissDeadLetters,
  listDeadLetters,
  replayDeadLetters,
} from '../../storage/warehouse/landing/dead-letters.ts'
import type { Warehouse } from '../../storage/warehouse/warehouse.ts'
import { readJobNotices } from './jobs.ts'
import { createProblemFinder, whyIncomplete } from './problems.ts'
import { problemStates } from './stages.ts'
import { readStatus } from './status.ts'
import { flushArchive, waitForWarehouse } from '../../storage/log/catch-up.ts'
import { waitForAnswers, waitForRefill } from './wait.ts'

export interface PipelineParts {
  log: EventLog
  store: ObjectStore
  warehouse: Warehouse
}

const [text, count] = [z.string(), z.number()]

const idsBody = z.strictObject({
  ids: z.union(
    [z.literal('all'), listOf(text, 10_000).refine((ids) => ids.length > 0, 'must not be empty')],
    'must be "all", or a list of up to 10,000 ids',
  ),
})

const timeout = count.min(0).max(86_400).default(60).describe('in seconds')
const timedOut = refusal('The time ran out.')

/** Answers 503 where the log or the archive fails. */
const unlessDown = <T>(answer: Promise<T>) =>
  answer.catch((error: unknown) => {
    throw error instanceof HttpError ? error : new HttpError(503, errorMessage(error))
  })

/** Audit entries that wait on disk count as accepted. If the log refuses them, the wait that follows says so. */
const flushAudit = ({ recorder }: RequestAudit) => recorder.flush().catch(() => {})

export function pipelineRoutes(app: App, { log, store, warehouse }: PipelineParts): void {
  const stopping = new AbortController()
  app.addHook('preClose', async () => stopping.abort(new HttpError(503, 'the server is stopping')))

  const finder = createProblemFinder(log, warehouse, store)

  async function wait(until: (signal: AbortSignal) => Promise<void>, seconds: number, reply: FastifyReply) {
    const signal = abortOnDisconnect(reply, stopping.signal, AbortSignal.timeout(Math.ceil(seconds * 1000)))
    await until(signal).catch((error: unknown) => {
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
          }).extend({
            notices,
            problems: z.array(
              z.object({ id: text.nullable(), state: z.enum(problemStates), detail: text, remedy: text }),
            ),
          }),
        },
      },
    },
    async ({ caller }) => {
      const read = () => Promise.all([readStatus(log, warehouse), finder.find(), readJobNotices(warehouse)])
      const [status, found, jobs] = await unlessDown(caller.share.twoAtATime(read))
      return {
        rows: status.rows,
        problems: found.problems,
        notices: [...status.notices, ...found.notices, ...jobs],
      }
    },
  )

  app.post(
    '/v1/status/dismiss',
    {
      schema: {
        summary: 'Accept losses that cannot be mended',
        body: idsBody,
        response: {
          200: rowsOf({ id: text, detail: text }),
          404: refusal('No open loss has that id.'),
          504: timedOut,
        },
      },
    },
    async ({ body, audit }, reply) => {
      const losses = await unlessDown(finder.dismiss(body.ids))
      audit.note(
        'status dismiss',
        losses.map(({ id }) => id),
      )
      await wait((signal) => waitForWarehouse(log, signal), 60, reply)
      return { rows: losses.map(({ id, detail }) => ({ id, detail })) }
    },
  )

  app.post(
    '/v1/status/wait',
    {
      config: { access: ['ingest', 'read'], audit: false },
      schema: {
        summary: 'Wait until all that was accepted can be queried',
        querystring: z.strictObject({
          for: z
            .enum(['answers', 'facts'])
            .default('answers')
            .describe('`facts` does not wait for the model'),
        }),
        body: optionalBody({ timeout }),
        response: { 200: ok, 504: timedOut },
      },
    },
    ({ body, query, caller, audit }, reply) => {
      const select: Select = (statement) => caller.share.twoAtATime(() => warehouse.select(statement))
      const until = async (signal: AbortSignal) => {
        await flushAudit(audit)
        await waitForRefill(
          () => caller.share.twoAtATime(() => whyIncomplete(log, warehouse, AbortSignal.timeout(5000))),
          signal,
        )
        if (query.for === 'facts') await waitForWarehouse(log, signal)
        else await waitForAnswers(log, select, signal)
      }
      return wait(until, body.timeout, reply)
    },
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
    {
      config: { audit: false },
      schema: {
        summary: 'Wait until all that was accepted is in a sealed file',
        body: optionalBody({
          timeout,
          every_partition: z.boolean().default(false).describe('also seal a file for each idle partition'),
        }),
        response: {
          200: ok.extend({
            time: count.describe('when the flush began, in milliseconds'),
            checkpoints: sealedSchema.describe('how far the archive now reaches in each partition'),
          }),
          504: timedOut,
        },
      },
    },
    async ({ body, audit }, reply) => {
      const time = Date.now()
      await flushAudit(audit)
      if (body.every_partition) await unlessDown(log.extents().then((extents) => log.mark(extents)))
      const flushed = await wait((signal) => flushArchive(log, signal), body.timeout, reply)
      return { ...flushed, time, checkpoints: await unlessDown(log.checkpoints('archive')) }
    },
  )

  app.post(
    '/v1/archive/verify',
    {
      bodyLimit: 2 ** 24,
      config: { audit: false },
      schema: {
        summary: 'Check every archive file, and look for missing offsets',
        body: optionalBody({
          against: digestSchema.optional().describe('also check the records that this digest covers'),
          receipts: listOf(text.regex(new RegExp(`^${receiptPattern.source}$`), 'must be a receipt'), 10_000)
            .default([])
            .describe('of the erasures whose changes to those records are accepted'),
          warehouse: z.boolean().default(false).describe("also compare the warehouse's ref updates"),
        }),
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
    async ({ body }, reply) => {
      const signal = abortOnDisconnect(reply, stopping.signal)
      const committed = await unlessDown(log.checkpoints('archive'))
      const catchUp = async () =>
        void (await wait(
          (signal) => flushArchive(log, signal).then(() => waitForWarehouse(log, signal)),
          300,
          reply,
        ))
      const checks = { ...body, committed, warehouse: body.warehouse ? { warehouse, catchUp } : undefined }
      const verdict = await unlessDown(verifyAll(store, checks, signal))
      await unlessDown(finder.noteDamagedFiles(verdict.faults))
      return verdict
    },
  )

  app.post(
    '/v1/archive/digest',
    {
      config: { audit: false },
      schema: {
        summary: 'Make a digest of the records in the sealed files',
        body: optionalBody({}),
        response: { 200: z.object({ digest: digestSchema, notices }) },
      },
    },
    (_, reply) => unlessDown(makeDigest(store, abortOnDisconnect(reply, stopping.signal))),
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
          body: idsBody,
          response: {
            200: rowsOf({
              id: text,
              state: z.enum(['open', 'replayed', 'dismissed']),
              reason: text.nullable(),
            }),
          },
        },
      },
      async ({ body, audit }) => {
        audit.note(`dead-letters ${action}`, body.ids)
        return { rows: await resolve(warehouse, body.ids) }
      },
    )
  }
}
