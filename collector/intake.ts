// From a request's body to batches for the log. One bad event refuses the whole body, and is named.
import { HttpError, TooNew } from '../runtime/errors.ts'
import type { Caller } from '../runtime/http-server.ts'
import { type Batch, Batcher, maxBlockBytes, type ReceivedBatch, unframeBatches } from '../schemas/batch.ts'
import { checkEvent } from '../schemas/check.ts'
import { avroType, decodeBlock } from '../schemas/codec.ts'
import { type EventType, InvalidEvent, isEventType, schemas } from '../schemas/events.ts'
import { readPart } from '../schemas/parts.ts'
import { parseJsonBody, readEnvelope, toEvent } from './json-events.ts'
import { checkPermission, needsPermission } from './permissions.ts'

export interface Intake {
  events: number
  batches: ReceivedBatch[]
}

/** Where in a body, counted from 0. */
type Place = {
  batch?: number
  event?: number
}

/** Says where an error arose. `permanent` tells revtap's sender that sending again cannot help. */
function located(error: unknown, at: Place): unknown {
  const where = at.event === undefined ? '' : `event ${at.event + 1}: `
  if (error instanceof HttpError) return new HttpError(error.status, where + error.message, at)
  if (error instanceof InvalidEvent)
    return new HttpError(400, where + error.message, { ...at, permanent: true })
  return error
}

function checkVersion(type: EventType, version: unknown): void {
  if (!Number.isInteger(version) || (version as number) < 1)
    throw new InvalidEvent('must be a whole number from 1', ['version'])
  if ((version as number) > schemas[type].version)
    throw new TooNew(`version ${version as number} of ${type} events`)
}

export function takeJson(body: Buffer, caller: Caller): Intake {
  const values = parseJsonBody(body)
  const batcher = new Batcher()
  // For each type, the place in the body of each encoded event. A huge one is encoded as several.
  const places = new Map<EventType, number[]>()
  for (const [place, value] of values.entries()) {
    try {
      const { type, version, fields } = readEnvelope(value)
      checkVersion(type, version)
      const event = toEvent(type, fields)
      if (!places.has(event.type)) places.set(event.type, [])
      for (let encoded = batcher.add(event); encoded > 0; encoded--) places.get(event.type)!.push(place)
    } catch (error) {
      throw located(error, { event: place })
    }
  }
  const batches = batcher.takeAll().map((batch) => {
    const own = places.get(batch.type)!.splice(0, batch.count)
    return accept(batch, caller, (index) => ({ event: own[index] }))
  })
  return { events: values.length, batches }
}

/** Takes what revtap's own sender posts: Avro blocks, which go to the log as they are. */
export function takeBatches(body: Buffer, caller: Caller): Intake {
  const batches: ReceivedBatch[] = []
  try {
    for (const batch of unframeBatches(body)) {
      if (!isEventType(batch.type))
        throw new TooNew(`events of the type ${JSON.stringify(batch.type).slice(0, 100)}`)
      if (batch.type === 'custom') throw new InvalidEvent('custom events must be sent as JSON')
      checkVersion(batch.type, batch.version)
      batches.push(accept(batch, caller, (event) => ({ batch: batches.length, event })))
    }
  } catch (error) {
    throw error instanceof InvalidEvent ? located(error, {}) : error
  }
  return { events: batches.reduce((sum, batch) => sum + batch.count, 0), batches }
}

/** The one gate that every event passes, as bytes. */
function accept(batch: Batch, caller: Caller, placeOf: (index: number) => Place): ReceivedBatch {
  const { type, block, version } = batch
  let hasParts = false
  let index = 0
  try {
    for (let start = 0; start < block.length; index++) {
      const end = checkEvent(type, block, start, version)
      if (end > maxBlockBytes) throw new InvalidEvent(`is larger than the limit of ${maxBlockBytes} bytes`)
      const { part, parts } = readPart(type, block, start)
      if (part >= parts) throw new InvalidEvent('must be less than parts', ['part'])
      hasParts ||= parts > 1
      if (needsPermission(caller, type)) {
        for (const event of decodeBlock(type, block.subarray(start, end), version))
          checkPermission(caller, event)
      }
      start = end
    }
  } catch (error) {
    throw located(error, placeOf(index))
  }
  if (index === 0 || index !== batch.count)
    throw new InvalidEvent(`a batch of ${index} events says it has ${batch.count}`)
  const stored = type === 'commit' && caller.repos !== null ? markLimited(block, version) : block
  return { ...batch, block: stored, received: Date.now(), hasParts, checked: true }
}

/** The block keeps its size. */
const markLimited = (block: Buffer, version: number) =>
  Buffer.concat(
    [...decodeBlock('commit', block, version)].map((commit) =>
      avroType('commit', version).toBuffer({ ...commit, sender: 'limited' }),
    ),
  )
