// The routes that watch and tend the pipeline. Only the wait is open to a token with --repos: every count
// and name here is of all repositories together.
import type { FastifyInstance, FastifyReply } from 'fastify'
import * as z from 'zod'
import { errorMessage, HttpError, UsageError } from '../../runtime/errors.ts'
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
import { flushArchive, waitForWarehouse } from './wait.ts'

export interface PipelineParts {
  log: EventLog
  store: ObjectStore
  warehouse: Warehouse
}

const waitBody = z.strictObject({ timeout: z.number().min(0).max(86_400).default(60) })
const lettersBody = z.strictObject({ ids: z.union([z.literal('all'), z.array(z.string()).min(1)]) })

function parse<T>(schema: z.ZodType<T>, body: unknown, shape: string): T {
  const { success, data } = schema.safeParse(body ?? {})
  if (!success) throw new UsageError(`the body must be ${shape}`)
  return data
}

/** Answers 503 where the log or the archive fails. */
const unlessDown = <T>(answer: Promise<T>) =>
  answer.catch((error: unknown) => {
    throw error instanceof HttpError ? error : new HttpError(503, errorMessage(error))
  })

export function pipelineRoutes(app: FastifyInstance, { log, store, warehouse }: PipelineParts): void {
  const running = new Set<AbortController>()
  app.addHook('preClose', async () => {
    for (const work of running) work.abort(new HttpError(503, 'the server is stopping'))
  })

  /** A signal that aborts when the caller leaves, the server stops, or the time is up. */
  function whileWanted(reply: FastifyReply, seconds?: number): AbortSignal {
    const work = new AbortController()
    const timer = seconds === undefined ? undefined : setTimeout(() => work.abort(), seconds * 1000)
    running.add(work)
    reply.raw.once('close', () => {
      clearTimeout(timer)
      running.delete(work)
      work.abort()
    })
    return work.signal
  }

  async function wait(until: typeof flushArchive, body: unknown, reply: FastifyReply) {
    const { timeout } = parse(waitBody, body, 'empty, or {"timeout": SECONDS} with at most 86400')
    const signal = whileWanted(reply, timeout)
    await until(log, signal).catch((error: unknown) => {
      throw signal.reason instanceof HttpError ? signal.reason : error
    })
    return { status: 'ok' }
  }

  app.get('/v1/status', { config: { access: ['read'] } }, async ({ caller }) => {
    if (caller.repos !== null) {
      throw new HttpError(403, 'status counts all repositories together, and this token is limited to some')
    }
    return unlessDown(readStatus(log, warehouse))
  })
  app.post('/v1/status/wait', { config: { access: ['ingest', 'read'] } }, ({ body }, reply) =>
    wait(waitForWarehouse, body, reply),
  )

  app.get('/v1/archive', async () => {
    const { files } = await unlessDown(listArchive(store))
    const rows = files.map(({ key, type, hour, logId, partition, first, last, bytes }) => {
      return { file: key, type, hour: `${hour}:00:00Z`, log: logId, partition, first, last, bytes }
    })
    return { rows, notices: [`${rows.length} files in ${store.location}`] }
  })
  app.post('/v1/archive/flush', ({ body }, reply) => wait(flushArchive, body, reply))
  app.post('/v1/archive/verify', async (_, reply) => {
    const committed = await unlessDown(log.checkpoints('archive'))
    return unlessDown(verifyArchive(store, committed, whileWanted(reply)))
  })

  app.get<{ Querystring: { bytes?: string } }>('/v1/dead-letters', async ({ query }) => ({
    rows: await listDeadLetters(warehouse, query.bytes === 'true'),
  }))
  for (const [action, resolve] of Object.entries({
    replay: replayDeadLetters,
    dismiss: dismissDeadLetters,
  })) {
    app.post(`/v1/dead-letters/${action}`, async ({ body }) => {
      const { ids } = parse(lettersBody, body, '{"ids": [ID, ...]} or {"ids": "all"}')
      return { rows: await resolve(warehouse, ids) }
    })
  }
}
