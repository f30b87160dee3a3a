// A huge event travels in parts. Each part holds slices of its long fields, and the warehouse joins them.
import avro from 'avsc'
import { avroType } from './codec.ts'
import { type Event, type EventType, InvalidEvent } from './events.ts'
import { cutMessage, maxMessageBytes } from './message.ts'

const longFields: { [T in EventType]?: (keyof Event<T>)[] } = {
  commit: [
    'parents',
    'author_name',
    'author_email',
    'committer_name',
    'committer_email',
    'message',
    'changes',
  ],
  ref_update: ['changes'],
}

type LongValues = Record<string, string | unknown[]>

/** Splits an event into parts of under `maxBytes`. An event of a type without parts comes back whole. */
export function splitEvent(event: Event, maxBytes: number): Event[] {
  const fields = longFields[event.type]
  if (!fields) return [event]
  const values = event as unknown as LongValues
  const blank = Object.fromEntries(fields.map((field) => [field, values[field]!.slice(0, 0)]))
  const budget = Math.floor(maxBytes * 0.9) // the rest is for the fields that every part repeats
  // Short fields share a part, since an erasure judges a name by the email beside it.
  const parts: LongValues[] = []
  let room = 0
  for (const field of fields) {
    const value = values[field]!
    for (const [slice, bytes] of typeof value === 'string'
      ? sliceText(value, budget)
      : sliceItems(value, budget)) {
      if (bytes > room) {
        parts.push({ ...blank })
        room = budget
      }
      parts.at(-1)![field] = slice
      room -= bytes
    }
  }
  return parts.map((slices, part) => ({ ...event, ...slices, part, parts: parts.length }))
}

/** The most that the parts of one event may come to, once its message is cut. That is about 4 million paths. */
export const maxJoinedBytes = 400_000_000

/** Undoes `splitEvent`. It keeps the parts encoded, as millions of decoded paths would fill the heap. */
export class PartJoiner {
  private first?: Event
  private readonly slices = new Map<string, Buffer[]>()
  private bytes = 0
  private message = ''
  private truncated = false

  /** Takes the parts in order. Throws `InvalidEvent` once they come to more than `maxJoinedBytes`. */
  add(part: Event): void {
    this.first ??= part
    if (part.type === 'commit') {
      // A UTF-16 unit takes at least one byte, so this keeps more than the cut will.
      if (this.message.length <= maxMessageBytes) this.message += part.message
      this.truncated ||= part.message_truncated ?? false
    }
    for (const { name, type } of fieldsOf(part.type)) {
      if (name === 'message' || !isLongField(part.type, name)) continue
      const value = (part as unknown as LongValues)[name]!
      // An Avro array is a run of blocks, ended by one zero byte.
      const slice = typeof value === 'string' ? Buffer.from(value) : type.toBuffer(value).subarray(0, -1)
      if (!this.slices.has(name)) this.slices.set(name, [])
      this.slices.get(name)!.push(slice)
      this.bytes += slice.length
    }
    if (this.bytes > maxJoinedBytes)
      throw new InvalidEvent(`is larger than the limit of ${maxJoinedBytes} bytes`)
  }

  /** The whole event, encoded in the current version of its schema. */
  encode(): Buffer {
    const cut = cutMessage(this.message)
    const message_truncated = cut.message_truncated || this.truncated
    const values: Record<string, unknown> = { ...this.first, ...cut, message_truncated, part: 0, parts: 1 }
    const pieces = fieldsOf(this.first!.type).flatMap((field) => {
      const slices = this.slices.get(field.name)
      if (!slices) return field.type.toBuffer(values[field.name] ?? field.defaultValue())
      if (field.type.typeName === 'array') return [...slices, Buffer.alloc(1)]
      return [long.toBuffer(slices.reduce((sum, { length }) => sum + length, 0)), ...slices]
    })
    return Buffer.concat(pieces)
  }
}

const long = avro.Type.forSchema('long')
const fieldsOf = (type: EventType) => (avroType(type) as avro.types.RecordType).fields
const isLongField = (type: EventType, name: string) => (longFields[type] as string[]).includes(name)

function* sliceText(text: string, maxBytes: number): Generator<[string, bytes: number]> {
  const scratch = new Uint8Array(maxBytes)
  while (text) {
    const { read, written } = new TextEncoder().encodeInto(text, scratch)
    yield [text.slice(0, read), written]
    text = text.slice(read)
  }
}

function* sliceItems(items: unknown[], maxBytes: number): Generator<[unknown[], bytes: number]> {
  let start = 0
  let bytes = 0
  for (const [index, item] of items.entries()) {
    const size = Buffer.byteLength(JSON.stringify(item)) // never less than its size in Avro
    if (bytes + size > maxBytes && index > start) {
      yield [items.slice(start, index), bytes]
      start = index
      bytes = 0
    }
    bytes += size
  }
  if (start < items.length) yield [items.slice(start), bytes]
}

// The schemas with parts begin with these fields, so they can be read without decoding the rest.
const partFields = avro.Type.forSchema({
  type: 'record',
  name: 'PartFields',
  fields: [
    { name: 'part', type: 'int' },
    { name: 'parts', type: 'int' },
  ],
})

/** Reads which part of how many the checked event at `start` is. */
export function readPart(type: EventType, block: Buffer, start: number): { part: number; parts: number } {
  if (!longFields[type]) return { part: 0, parts: 1 }
  return partFields.decode(block, start).value as { part: number; parts: number }
}
