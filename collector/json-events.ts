// Reads the public format: one JSON event, an array of them, or one to a line.
import avro from 'avsc'
import { findItems, parseItem } from '../runtime/text/json-items.ts'
import { parseIsoTime } from '../runtime/text/parse.ts'
import { avroType } from '../schemas/codec.ts'
import { checkDeployment } from '../schemas/deployment.ts'
import {
  type Event,
  type EventType,
  InvalidEvent,
  isEventType,
  schemas,
  sentTypes,
} from '../schemas/events.ts'
import { limits } from './limits.ts'

/** Finds the events in a body, and returns a function for each that parses it. */
export function* findEvents(body: Buffer): Generator<void, (() => unknown)[]> {
  const { items, isArray } = yield* findItems(body, { ...limits, items: limits.events }, 'events')
  const subject = (line: number) => (isArray ? 'it' : items.length > 1 ? `line ${line}` : 'the body')
  return items.map((item) => () => parseItem(item, subject(item.line)))
}

/** Separates a JSON event's type and version from its fields. */
export function readEnvelope(value: unknown) {
  if (typeof value !== 'object' || value === null || Array.isArray(value))
    throw new InvalidEvent('is not an object')
  const { type, version = 1, ...fields } = value as Record<string, unknown>
  if (!isEventType(type)) throw new InvalidEvent(`must be one of ${sentTypes.join(', ')}`, ['type'])
  return { type, version, fields }
}

/** Checks the fields and their types. Their bounds are checked once the event is encoded. */
export function toEvent(type: EventType, fields: Record<string, unknown>): Event {
  if (type === 'custom') {
    if ('received' in fields) throw new InvalidEvent('is set by the collector', ['received'])
    Object.assign(fields, { timestamp: parseTimestamp(fields.timestamp), received: nextReceived() })
    for (const name of ['dimensions', 'measures']) fields[name] = withoutNulls(fields[name] ?? {})
  }
  // avsc checks much faster without an `errorHook`, so only an event that has failed is checked again with one.
  if (!avroType(type).isValid(fields, { noUndeclaredFields: true })) {
    avroType(type).isValid(fields, { noUndeclaredFields: true, errorHook: explain })
    throw new InvalidEvent(`is not a valid ${schemas[type].name}`)
  }
  const event = Object.assign(fields, { type }) as unknown as Event
  if (event.type === 'custom') checkDeployment(event)
  return event
}

/** CI templates send null for a variable that is not set. */
function withoutNulls(map: unknown): unknown {
  if (typeof map !== 'object' || Array.isArray(map) || !Object.values(map!).includes(null)) return map
  return Object.fromEntries(Object.entries(map!).filter(([, value]) => value !== null))
}

const wanted: Record<string, string> = {
  boolean: 'true or false',
  string: 'a string',
  int: 'a whole number',
  long: 'a whole number',
  double: 'a number',
  array: 'an array',
  map: 'an object',
  record: 'an object',
}

function explain(path: string[], value: unknown, type: avro.Type): never {
  if (value === undefined) throw new InvalidEvent('is missing', path)
  if (type instanceof avro.types.RecordType && typeof value === 'object' && value !== null) {
    const unknown = Object.keys(value).find((name) => !type.field(name))
    if (unknown !== undefined)
      throw new InvalidEvent('is not a field of this event type', [...path, unknown.slice(0, 100)])
  }
  throw new InvalidEvent(`must be ${describe(type)}`, path)
}

function describe(type: avro.Type): string {
  if (type instanceof avro.types.UnwrappedUnionType) return `null or ${describe(type.types[1]!)}`
  if (type instanceof avro.types.EnumType) return `one of ${type.symbols.join(', ')}`
  return wanted[type.typeName] ?? 'an id in hex'
}

function parseTimestamp(value: unknown): number {
  const parsed = typeof value === 'string' ? parseIsoTime(value) : undefined
  if (parsed?.zone && /^[^ ]/.test(parsed.zone) && !Number.isNaN(parsed.time)) return parsed.time
  throw new InvalidEvent('must be an ISO 8601 time with its zone, such as "2026-12-31T10:00:00Z"', [
    'timestamp',
  ])
}

let lastReceived = 0

/** The time in microseconds. It never repeats, so of two copies of an event in one body, the first one wins. */
const nextReceived = () => (lastReceived = Math.max(Date.now() * 1000, lastReceived + 1))
