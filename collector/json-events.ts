// Reads the public format: one JSON event, an array of them, or one to a line.
import { isUtf8, transcode } from 'node:buffer'
import avro from 'avsc'
import { errorMessage, HttpError } from '../runtime/errors.ts'
import { parseIsoTime } from '../runtime/parse.ts'
import { avroType } from '../schemas/codec.ts'
import {
  type Event,
  type EventType,
  eventTypes,
  InvalidEvent,
  isEventType,
  schemas,
} from '../schemas/events.ts'
import { limits } from './limits.ts'

export function parseJsonBody(body: Buffer): unknown[] {
  checkShape(body)
  if (!isUtf8(body))
    throw new HttpError(400, 'the body is not UTF-8. If it is gzipped, send "Content-Encoding: gzip"')
  // Node does this several times faster than V8 decodes UTF-8.
  const text = transcode(body, 'utf8', 'utf16le')
    .toString('utf16le')
    .replace(/^\ufeff/, '')
  try {
    const value: unknown = JSON.parse(text)
    return Array.isArray(value) ? value : [value]
  } catch (error) {
    if (!/^\s*\{.*\}[ \t]*[\r\n]/.test(text))
      throw new HttpError(400, `the body is not JSON: ${errorMessage(error)}`)
  }
  return text.split(/\r\n?|\n/).flatMap((line, index) => {
    try {
      return line.trim() ? [JSON.parse(line) as unknown] : []
    } catch (error) {
      throw new HttpError(400, `line ${index + 1} is not JSON: ${errorMessage(error)}`)
    }
  })
}

const [quote, backslash, openArray, closeArray, openObject, closeObject] = Buffer.from('"\\[]{}')

/** Applies the limits before parsing, which for some bodies takes a hundred times their size in memory. */
function checkShape(body: Buffer): void {
  let depth = 0
  let eventDepth = 0
  let events = 0
  for (let at = 0, { length } = body; at < length; at++) {
    const byte = body[at]
    if (byte === quote) {
      for (let next; ++at < length && (next = body[at]) !== quote;) if (next === backslash) at++
    } else if (byte === closeArray || byte === closeObject) {
      depth--
    } else if (byte === openArray || byte === openObject) {
      if (depth === 0) eventDepth = byte === openArray ? 1 : 0
      if (depth === eventDepth && ++events > limits.events) {
        throw new HttpError(413, `the body holds more than the limit of ${limits.events} events`)
      }
      if (++depth > limits.nesting)
        throw new HttpError(400, `the body nests deeper than the limit of ${limits.nesting} levels`)
    }
  }
}

/** Separates a JSON event's type and version from its fields. */
export function readEnvelope(value: unknown) {
  if (typeof value !== 'object' || value === null || Array.isArray(value))
    throw new InvalidEvent('is not an object')
  const { type, version = 1, ...fields } = value as Record<string, unknown>
  if (!isEventType(type)) throw new InvalidEvent(`must be one of ${eventTypes.join(', ')}`, ['type'])
  return { type, version, fields }
}

/** Checks the fields and their types. Their bounds are checked once the event is encoded. */
export function toEvent(type: EventType, fields: Record<string, unknown>): Event {
  if (type === 'custom') {
    if ('received' in fields) throw new InvalidEvent('is set by the collector', ['received'])
    Object.assign(fields, { timestamp: parseTimestamp(fields.timestamp), received: nextReceived() })
  }
  // Without a hook avsc checks much faster, so the cause is looked for only once there is one.
  if (!avroType(type).isValid(fields, { noUndeclaredFields: true })) {
    avroType(type).isValid(fields, { noUndeclaredFields: true, errorHook: explain })
    throw new InvalidEvent(`is not a valid ${schemas[type].name}`)
  }
  return Object.assign(fields, { type }) as unknown as Event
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

/** Microseconds that always rise, so that of two copies in one body the first stands. */
const nextReceived = () => (lastReceived = Math.max(Date.now() * 1000, lastReceived + 1))
