import { call, type Connection } from '../../runtime/client.ts'
import { coalesce } from '../../runtime/coalesce.ts'
import { pause } from '../../runtime/retry.ts'
import { batchesMediaType } from '../../schemas/batch.ts'
import { retryTransient } from './api-client.ts'
import { EventWriter } from './event-writer.ts'

/** Posts one request body of events, and returns the collector's answer. */
export function sendBody<Answer = void>(collector: Connection, body: Buffer, signal?: AbortSignal) {
  const request = { body, mediaType: batchesMediaType, timeout: 60_000, signal }
  return call<Answer>(collector, 'POST', '/v1/events', request)
}

/** Sends the events of one or more repositories. A request that runs out of retries fails them all. */
export class Uploader extends EventWriter {
  /** `lingerMilliseconds` is how long a flush waits for other repositories to join it. */
  constructor(
    collector: Connection,
    private readonly lingerMilliseconds = 0,
    signal?: AbortSignal,
  ) {
    super((body) => retryTransient(() => sendBody(collector, body, signal), signal))
  }

  /** Returns once everything written so far is acknowledged. */
  readonly acknowledged = coalesce(async (callers: void[]) => {
    if (this.lingerMilliseconds > 0) await pause(this.lingerMilliseconds)
    await this.flush()
    return callers
  })
}
