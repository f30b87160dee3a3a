import avro from 'avsc'
import { avroType } from './codec.ts'
import { type Event, type EventType, InvalidEvent, schemas } from './events.ts'
import { splitEvent } from './parts.ts'

/** Leaves room for headers in the 1 MiB that a Kafka broker takes by default. */
export const maxBlockBytes = 900_000

/** Events of one type as one Avro block. It passes from the spool to the archive without being decoded. */
export interface Batch {
  type: EventType
  /** The version of the type's schema. */
  version: number
  count: number
  block: Buffer
}

/** A batch as the collector appends it to the log. */
export interface ReceivedBatch extends Batch {
  /** When the collector received it, in milliseconds. */
  received: number
  /** Whether it may hold a part of a huge event, which the warehouse must then assemble. */
  hasParts: boolean
  /** Whether each event has passed `checkEvent`, so that a consumer need only see that the checksum holds. */
  checked?: boolean
}

/** Most batches stay this small, and a buffer of the full size for each keeps the garbage collector busy. */
const firstBytes = 16_384

/** Gathers events into batches that each fit a log record. */
export class Batcher {
  private open = new Map<EventType, { buffer: Buffer; length: number; count: number }>()
  private full: Batch[] = []

  /** Returns the number of parts that the event was split into. One that is still too large is left for the collector to refuse. */
  add(event: Event): number {
    if (this.tryAdd(event)) return 1
    const { type } = event
    const parts = splitEvent(event, maxBlockBytes)
    for (const part of parts) {
      if (this.tryAdd(part)) continue
      this.full.push({ type, version: schemas[type].version, count: 1, block: avroType(type).toBuffer(part) })
    }
    return parts.length
  }

  /** Removes and returns the batches that are full. */
  takeFull(): Batch[] {
    return this.full.splice(0)
  }

  /** Removes and returns all batches. */
  takeAll(): Batch[] {
    for (const type of this.open.keys()) this.close(type)
    return this.takeFull()
  }

  private tryAdd(event: Event): boolean {
    let open = this.open.get(event.type)
    if (!open) {
      open = { buffer: Buffer.allocUnsafe(firstBytes), length: 0, count: 0 }
      this.open.set(event.type, open)
    }
    const end = avroType(event.type).encode(event, open.buffer, open.length)
    if (end >= 0) {
      open.length = end
      open.count++
      return true
    }
    if (open.buffer.length < maxBlockBytes) {
      const small = open.buffer
      open.buffer = Buffer.allocUnsafe(maxBlockBytes)
      small.copy(open.buffer, 0, 0, open.length)
      return this.tryAdd(event)
    }
    if (open.count === 0) return false
    this.close(event.type)
    return this.tryAdd(event)
  }

  private close(type: EventType): void {
    const open = this.open.get(type)!
    if (open.count === 0) return
    const block = Buffer.from(open.buffer.subarray(0, open.length))
    this.full.push({ type, version: schemas[type].version, count: open.count, block })
    open.length = open.count = 0
  }
}

/** The media type of framed batches: a file in the spool, and the body that revtap's own sender posts. */
export const batchesMediaType = 'application/vnd.revtap.batches'

// A frame has only scalar fields, whose lengths avsc checks, so it is safe to decode from untrusted bytes.
const frame = avro.Type.forSchema({
  type: 'record',
  name: 'Frame',
  fields: [
    { name: 'type', type: 'string' },
    { name: 'version', type: 'int' },
    { name: 'count', type: 'int' },
    { name: 'length', type: 'int' },
  ],
})

export function frameBatches(batches: Batch[]): Buffer {
  return Buffer.concat(
    batches.flatMap((batch) => [frame.toBuffer({ ...batch, length: batch.block.length }), batch.block]),
  )
}

/** Undoes `frameBatches`. It checks the frames alone: types, versions and blocks are as the sender gave them. */
export function* unframeBatches(bytes: Buffer): Generator<Batch> {
  for (let position = 0; position < bytes.length;) {
    const { value, offset } = readFrame(bytes, position)
    position = offset + value.length
    yield {
      type: value.type,
      version: value.version,
      count: value.count,
      block: bytes.subarray(offset, position),
    }
  }
}

function readFrame(bytes: Buffer, position: number) {
  const broken = () => new InvalidEvent('the batches are cut short or wrongly framed')
  let read: { value: Omit<Batch, 'block'> & { length: number }; offset: number }
  try {
    read = frame.decode(bytes, position)
  } catch {
    throw broken()
  }
  const { value, offset } = read
  if (offset <= position || value.length < 0 || offset + value.length > bytes.length) throw broken()
  return read
}
