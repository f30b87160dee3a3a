// Sends spooled events. A file leaves the spool only when the collector has acknowledged it, or as a dead letter.
import { spawn } from 'node:child_process'
import pMap from 'p-map'
import pRetry from 'p-retry'
import { type Connection, isTransient } from '../../runtime/client.ts'
import { errorMessage, HttpError } from '../../runtime/errors.ts'
import { backoffOptions, pause } from '../../runtime/retry.ts'
import { type Batch, frameBatches, unframeBatches } from '../../schemas/batch.ts'
import { endOfEvent } from '../../schemas/check.ts'
import { sendBody } from '../client/uploader.ts'
import type { HookFolder } from './hook-folder.ts'
import type { Spool } from './spool.ts'

/** Tries once to send each spooled file, and throws the cause if any is left. */
export async function sendSpooled(folder: HookFolder, signal?: AbortSignal): Promise<void> {
  const names = await folder.spool.names('events')
  if (names.length === 0) return
  const collector = await folder.connection()
  let refusal: HttpError | undefined
  const send = (name: string) =>
    sendFile(folder.spool, collector, name, signal).catch((error: unknown) => {
      // A repository outside the token, or a schema that the collector has yet to learn, holds up no other file.
      if (!(error instanceof HttpError) || ![403, 409].includes(error.status)) throw error
      refusal = error
    })
  await pMap(names, send, { concurrency: 4 })
  if (refusal) throw refusal
}

async function sendFile(
  spool: Spool,
  collector: Connection,
  name: string,
  signal?: AbortSignal,
): Promise<void> {
  let body = await spool.read('events', name)
  while (body?.length) {
    try {
      await sendBody(collector, body, signal)
      break
    } catch (error) {
      if (!(error instanceof HttpError) || !error.details.permanent) throw error
      const { bad, rest } = takeOut(body, error.details)
      await spool.setAside('events', name, bad, error.message)
      body = rest
      if (body.length > 0) await spool.write('events', name, body) // or each retry would set it aside again
    }
  }
  await spool.remove('events', name)
}

/** Separates the event that the collector named. Where damage hides its end, what follows goes with it. */
function takeOut(body: Buffer, at: { batch?: unknown; event?: unknown }): { bad: Buffer; rest: Buffer } {
  if (typeof at.batch !== 'number' || typeof at.event !== 'number')
    return { bad: body, rest: Buffer.alloc(0) }
  const batches = [...unframeBatches(body)]
  const { block, ...batch } = batches[at.batch]!
  let start = 0
  for (let event = 0; event < at.event; event++) start = endOfEvent(batch.type, block, start, batch.version)!
  const end = endOfEvent(batch.type, block, start, batch.version) ?? block.length
  const count = end < block.length ? 1 : batch.count - at.event
  const kept: Batch = {
    ...batch,
    count: batch.count - count,
    block: Buffer.concat([block.subarray(0, start), block.subarray(end)]),
  }
  batches.splice(at.batch, 1, ...(kept.block.length > 0 ? [kept] : []))
  return {
    bad: frameBatches([{ ...batch, count, block: block.subarray(start, end) }]),
    rest: frameBatches(batches),
  }
}

/** Sends all that is spooled, trying for a few seconds. What is still left then goes to a worker. */
export async function sendAll(folder: HookFolder): Promise<void> {
  try {
    await pRetry(() => sendSpooled(folder), {
      ...backoffOptions,
      retries: 5,
      shouldRetry: ({ error }) => isTransient(error),
    })
  } catch (cause) {
    wakeWorker(folder)
    throw new Error(`${errorMessage(cause)}\nthe events are safe in the spool, and will be sent later`, {
      cause,
    })
  }
}

export function wakeWorker(folder: HookFolder): void {
  spawn('sh', [folder.wakeScript], { stdio: 'ignore', detached: true }).unref()
}

/** Waits until the collector has all that is in the spool now. */
export async function awaitSpool(folder: HookFolder, milliseconds: number): Promise<void> {
  const deadline = performance.now() + milliseconds
  let woken = false
  for (const queue of ['pushes', 'histories', 'events'] as const) {
    const due = new Set(await folder.spool.names(queue))
    while ((await folder.spool.names(queue)).some((name) => due.has(name))) {
      if (!woken) wakeWorker(folder) // one may have been killed
      woken = true
      if (performance.now() > deadline) {
        throw new Error('the spool did not drain in time: `revtap hook status` names the cause')
      }
      await pause(20)
    }
  }
}
