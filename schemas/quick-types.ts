// avsc calls into C++ for each string and makes a Buffer for each id, which took a third of a backfill's time in
// Node. These types write short values in place. They use avsc's `_write` and `_check`, so its version is pinned.
import avro from 'avsc'

/** avsc's cursor. It lets `pos` run past the buffer's end, and so learns that a value did not fit. */
interface Tap {
  buf: Buffer
  pos: number
  writeLong(value: number): void
  writeString(text: string): void
}

const digits = new Int16Array(128).fill(-256)
for (const digit of '0123456789abcdefABCDEF') digits[digit.charCodeAt(0)] = parseInt(digit, 16)
const isHex = /^(?:[0-9a-fA-F]{2})*$/

/** Ids are bytes in Avro, and lowercase hex everywhere else. */
export class Hex extends avro.types.LogicalType {
  override _fromValue(bytes: Buffer) {
    return bytes.toString('hex')
  }

  override _toValue(text: unknown) {
    return typeof text === 'string' && isHex.test(text) ? Buffer.from(text, 'hex') : undefined
  }

  _check(text: unknown, _flags: unknown, onInvalid?: (value: unknown, type: avro.Type) => void): boolean {
    const valid = typeof text === 'string' && isHex.test(text)
    if (!valid) onInvalid?.(text, this)
    return valid
  }

  _write(tap: Tap, text: string): void {
    tap.writeLong(text.length >> 1)
    const { buf } = tap
    let { pos } = tap
    let all = 0
    for (let at = 0; at < text.length; at += 2) {
      const byte = (digits[text.charCodeAt(at)]! << 4) | digits[text.charCodeAt(at + 1) || 0]!
      all |= byte
      buf[pos++] = byte
    }
    if (all < 0) throw new Error(`${text.slice(0, 100)} is not an id in hex`)
    tap.pos = pos
  }
}

class ShortString extends avro.types.StringType {
  _write(tap: Tap, text: string): void {
    const { buf, pos } = tap
    if (text.length >= 64) return tap.writeString(text)
    for (let at = 0; at < text.length; at++) {
      const code = text.charCodeAt(at)
      if (code > 127) return tap.writeString(text)
      buf[pos + 1 + at] = code
    }
    buf[pos] = text.length << 1
    tap.pos += 1 + text.length
  }
}

/** Every union here is null or one other type. */
class Optional extends avro.types.UnwrappedUnionType {
  _write(tap: Tap, value: unknown): void {
    tap.buf[tap.pos++] = value === null ? 0 : 2
    if (value !== null) (this.types[1] as unknown as Optional)._write(tap, value)
  }
}

export function quickerTypes(schema: avro.Schema, options: avro.ForSchemaOptions): avro.Type | undefined {
  if (Array.isArray(schema)) return new Optional(schema, options)
  return schema === 'string' || (schema as { type?: unknown }).type === 'string'
    ? new ShortString()
    : undefined
}
