// POST /v1/events. It answers 2xx only once the log has the events durably, and holds no state of its own.
import { promisify } from 'node:util'
import { gunzip } from 'node:zlib'
import type { FastifyRequest } from 'fastify'
import pTimeout from 'p-timeout'
import type { Registry } from 'prom-client'
import * as z from 'zod'
import { errorCode, errorMessage, HttpError } from '../runtime/errors.ts'
import type { App } from '../runtime/http-server.ts'
import { refusal } from '../runtime/route-schemas.ts'
import { batchesMediaType } from '../schemas/batch.ts'
import type { EventLog } from '../storage/log/event-log.ts'
import { eventsBody } from './event-schema.ts'
import { takeBatches, takeJson } from './intake.ts'
import { limits } from './limits.ts'
import { countEvents, trackGitHosts } from './metrics.ts'

const tooLarge = () =>
  new HttpError(413, `the body is larger than the limit of ${limits.bodyBytes / 2 ** 20} MiB, gzip undone`, {
    permanent: true,
  })

const schema = {
  summary: 'Send events',
  description:
    'Takes one event, an array, or one event to a line, with or without `Content-Encoding: gzip`. It answers ' +
    'once the log has them durably. One bad event refuses the whole body. Sending an event again is harmless.',
  querystring: z.looseObject({}),
  body: eventsBody,
  response: {
    200: z.object({
      accepted: z.number(),
      restored: z
        .object({ id: z.string(), since: z.number() })
        .optional()
        .describe('After a restore from a backup: from when on to send events again.'),
    }),
    400: refusal('An event is not valid. `event` is its place in the body, from 0.'),
    403: refusal('The token does not cover an event.'),
    409: refusal('An event is of a newer version than the collector knows.'),
    413: refusal('The body is too large, or holds too many events.'),
    415: refusal('The body has another encoding than gzip.'),
    503: refusal('The log is down or the collector is busy: send again.'),
  },
}

export function collectorRoutes(
  app: App,
  { log, registry }: { log: Pick<EventLog, 'append'>; registry: Registry },
): void {
  const append = countEvents(log, registry)
  trackGitHosts(app, registry)

  // The memory that each request in flight holds. Past the limits a sender is told to come back, not queued.
  const held = new Map<object, number>()
  function hold(holder: object, bytes: number): void {
    let total = bytes
    for (const [other, size] of held) if (other !== holder) total += size
    if (total > limits.bytesInFlight || (!held.has(holder) && held.size >= limits.requestsInFlight)) {
      throw new HttpError(503, 'the collector has too many requests in flight: send again shortly')
    }
    held.set(holder, bytes)
  }

  void app.register(async (scope) => {
    // Any media type, since `curl -d` calls JSON a form.
    scope.removeAllContentTypeParsers()
    scope.addContentTypeParser('*', { parseAs: 'buffer' }, (_, body, done) => done(null, body))
    scope.setErrorHandler((error) => {
      throw errorCode(error) === 'FST_ERR_CTP_BODY_TOO_LARGE' ? tooLarge() : error
    })
    scope.addHook('onRequest', async (request, reply) => {
      hold(request, Math.min(Number(request.headers['content-length'] ?? Infinity), limits.bodyBytes))
      reply.raw.once('close', () => held.delete(request))
    })

    scope.post(
      '/v1/events',
      { bodyLimit: limits.bodyBytes, config: { access: ['ingest'] }, schema },
      async (request) => {
        const body = await inflate(request)
        const take = request.headers['content-type'] === batchesMediaType ? takeBatches : takeJson
        const { events, batches } = take(body, request.caller)

        // From here the append is what holds memory, also after its sender has given up.
        held.delete(request)
        hold(batches, body.length)
        const appended = append(batches).finally(() => held.delete(batches))
        await pTimeout(appended, { milliseconds: limits.appendMilliseconds }).catch((cause: unknown) => {
          throw Object.assign(new HttpError(503, 'the event log is unavailable: send again shortly'), {
            cause,
          })
        })
        return { accepted: events, restored: request.caller.restored }
      },
    )
  })
}

async function inflate({ body, headers }: FastifyRequest): Promise<Buffer> {
  if (!Buffer.isBuffer(body) || body.length === 0) throw new HttpError(400, 'the body is empty')
  const encoding = headers['content-encoding']?.toLowerCase() ?? 'identity'
  if (encoding === 'identity') return body
  if (encoding !== 'gzip') throw new HttpError(415, 'Content-Encoding must be gzip, or left out')
  return promisify(gunzip)(body, { maxOutputLength: limits.bodyBytes, chunkSize: 1 << 18 }).catch(
    (error: unknown) => {
      if (errorCode(error) === 'ERR_BUFFER_TOO_LARGE') throw tooLarge()
      throw new HttpError(400, `the body is not valid gzip: ${errorMessage(error)}`)
    },
  )
}
