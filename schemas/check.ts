// Checks encoded events against their schema and its bounds, without decoding them. Every event passes
// through here, whether it came as JSON or as Avro, so what passes is safe for avsc and fits the warehouse.
import { isUtf8 } from 'node:buffer'
import { type Annotated, type AvroSchema, expand } from './avro-schema.ts'
import { type EventType, InvalidEvent } from './events.ts'
import { earliestTime, latestTime } from './time-range.ts'
import { perVersion } from './versions.ts'

class Cursor {
  constructor(
    readonly bytes: Buffer,
    public position: number,
    /** Whether a value out of bounds is a fault, or only a broken structure is. */
    private readonly strict: boolean,
  ) {}

  outOfBounds(reason: string): void {
    if (this.strict) throw new InvalidEvent(reason)
  }

  number(): number {
    const first = this.bytes[this.position]!
    if (first < 128) {
      this.position++
      return (first >> 1) ^ -(first & 1)
    }
    let zigzag = 0
    for (let scale = 1; scale <= 2 ** 49; scale *= 128) {
      const byte = this.bytes[this.skip(1)]!
      zigzag += (byte & 127) * scale
      if (byte >= 128) continue
      if (zigzag > Number.MAX_SAFE_INTEGER) break
      return zigzag & 1 ? -(zigzag + 1) / 2 : zigzag / 2
    }
    throw new InvalidEvent('is too large a number')
  }

  /** Moves past `length` bytes, and returns where they start. */
  skip(length: number): number {
    const start = this.position
    if (length < 0 || start + length > this.bytes.length) throw new InvalidEvent('is cut short')
    this.position += length
    return start
  }
}

type Check = (cursor: Cursor) => void

function withPathStep(step: string | number, error: unknown): unknown {
  return error instanceof InvalidEvent ? new InvalidEvent(error.reason, [step, ...error.path]) : error
}

function numberCheck(minimum: number, maximum: number, wanted = `from ${minimum} to ${maximum}`): Check {
  return (cursor) => {
    const value = cursor.number()
    if (value < minimum || value > maximum) cursor.outOfBounds(`must be ${wanted}`)
  }
}

function stringCheck({ minLength = 0, maxLength = Infinity }: Partial<Annotated>): Check {
  return (cursor) => {
    const length = cursor.number()
    let index = cursor.skip(length)
    if (length < minLength) cursor.outOfBounds('must not be empty')
    if (length > maxLength) cursor.outOfBounds(`must be at most ${maxLength} bytes long`)
    const { bytes, position } = cursor
    while (length < 100 && index < position && bytes[index]! < 128) index++
    if (index < position && !isUtf8(bytes.subarray(index, position))) {
      cursor.outOfBounds('must be valid Unicode')
    }
  }
}

function idCheck(lengths: number[]): Check {
  return (cursor) => {
    const length = cursor.number()
    cursor.skip(length)
    if (!lengths.includes(length)) {
      cursor.outOfBounds(`must have ${lengths.map((bytes) => bytes * 2).join(' or ')} hex digits`)
    }
  }
}

/** Every item takes at least one byte, so a forged count cannot make the loop outlast the block. */
function itemsCheck(item: Check): Check {
  return (cursor) => {
    let index = 0
    try {
      for (let count = cursor.number(); count !== 0; count = cursor.number()) {
        if (count < 0) throw new InvalidEvent('is in a sized Avro block, which is not supported')
        for (; count > 0; count--, index++) item(cursor)
      }
    } catch (error) {
      throw withPathStep(index, error)
    }
  }
}

function recordCheck(fields: { name: string; type: AvroSchema }[]): Check {
  const checks = fields.map((field) => compile(field.type))
  return (cursor) => {
    let index = 0
    try {
      for (; index < checks.length; index++) checks[index]!(cursor)
    } catch (error) {
      throw withPathStep(fields[index]!.name, error)
    }
  }
}

function compile(schema: AvroSchema): Check {
  const node = expand(schema)
  switch (node.type) {
    case 'record':
      return recordCheck(node.fields)
    case 'array':
      return itemsCheck(compile(node.items))
    case 'map':
      return itemsCheck(
        recordCheck([
          { name: 'key', type: 'string' },
          { name: 'value', type: node.values },
        ]),
      )
    case 'optional': {
      const value = compile(node.value)
      return (cursor) => {
        const branch = cursor.number()
        if (branch === 1) value(cursor)
        else if (branch !== 0) throw new InvalidEvent('is neither null nor a value')
      }
    }
    case 'enum':
      return numberCheck(0, node.symbols.length - 1, `one of ${node.symbols.join(', ')}`)
    case 'boolean':
      return (cursor) => {
        if (cursor.bytes[cursor.skip(1)]! > 1) cursor.outOfBounds('must be true or false')
      }
    case 'string':
      return stringCheck(node)
    case 'bytes':
      return idCheck(node.logicalType === 'object-id' ? [20, 32] : [16])
    case 'int':
      return numberCheck(node.minimum ?? -(2 ** 31), node.maximum ?? 2 ** 31 - 1)
    case 'long': {
      const scale = node.logicalType === 'timestamp-micros' ? 1000 : 1
      return numberCheck(earliestTime * scale, latestTime * scale, 'a time in the years 1900 to 2299')
    }
    case 'double':
      return (cursor) => {
        if (!Number.isFinite(cursor.bytes.readDoubleLE(cursor.skip(8)))) cursor.outOfBounds('must be finite')
      }
  }
}

const checkOf = perVersion(compile)

function walkEvent(check: Check, cursor: Cursor): number {
  check(cursor)
  return cursor.position
}

/**
 * Checks the event that starts at `start`, and returns where it ends. Throws `InvalidEvent`.
 * Give the block's `version` unless it is known to be the current one.
 */
export const checkEvent = (type: EventType, block: Buffer, start: number, version?: number) =>
  walkEvent(checkOf(type, version), new Cursor(block, start, true))

/** Where an event ends, valid or not. Undefined if it is too damaged to tell. */
export function endOfEvent(type: EventType, block: Buffer, start: number, version?: number) {
  try {
    return walkEvent(checkOf(type, version), new Cursor(block, start, false))
  } catch (error) {
    if (error instanceof InvalidEvent) return undefined
    throw error
  }
}
