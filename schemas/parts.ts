// A huge event travels in parts. Each part holds one slice of one long field, and the warehouse joins them.
import avro from 'avsc'
import type { Event, EventType } from './events.ts'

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
  const slices = fields.flatMap((field) => {
    const value = values[field]!
    const pieces = typeof value === 'string' ? sliceText(value, budget) : sliceItems(value, budget)
    return [...pieces].map((piece) => ({ [field]: piece }))
  })
  return slices.map((slice, part) => ({ ...event, ...blank, ...slice, part, parts: slices.length }))
}

/** Undoes `splitEvent`, given all the parts in order. */
export function joinParts(parts: Event[]): Event {
  const first = parts[0]!
  const joined = (longFields[first.type] ?? []).map((field) => {
    const slices = parts.map((part) => (part as unknown as LongValues)[field]!)
    return [field, typeof slices[0] === 'string' ? (slices as string[]).join('') : slices.flat()] as const
  })
  return { ...first, ...Object.fromEntries(joined), part: 0, parts: 1 } as Event
}

function* sliceText(text: string, maxBytes: number): Generator<string> {
  const scratch = new Uint8Array(maxBytes)
  while (text) {
    const { read } = new TextEncoder().encodeInto(text, scratch)
    yield text.slice(0, read)
    text = text.slice(read)
  }
}

function* sliceItems(items: unknown[], maxBytes: number): Generator<unknown[]> {
  let start = 0
  let bytes = 0
  for (const [index, item] of items.entries()) {
    const size = Buffer.byteLength(JSON.stringify(item)) // never less than its size in Avro
    if (bytes + size > maxBytes && index > start) {
      yield items.slice(start, index)
      start = index
      bytes = 0
    }
    bytes += size
  }
  if (start < items.length) yield items.slice(start)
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
