// ClickHouse's RowBinary format, for whole histories. As JSON they take both sides several times as long.
import { ByteKeys } from '../../../runtime/byte-keys.ts'
import { formats } from './formats.ts'
import { type Sql, sql } from '../sql.ts'
import type { Warehouse } from '../warehouse.ts'

/** Reads the values of one row in turn. Each method is named after ClickHouse's type. */
export class RowReader {
  private bytes: Buffer = Buffer.alloc(0)
  private at = 0
  private readonly keys = new ByteKeys()
  private readonly texts: string[] = []

  /** Goes on with the rows in these bytes. */
  start(bytes: Buffer): void {
    this.bytes = bytes
    this.at = 0
  }

  uint8 = () => this.bytes[this.at++]!
  uint32 = () => this.bytes.readUInt32LE((this.at += 4) - 4)
  uint64 = () => this.bytes.readBigUInt64LE((this.at += 8) - 8)
  float64 = () => this.bytes.readDoubleLE((this.at += 8) - 8)
  nullableUint32 = () => (this.uint8() ? null : this.uint32())

  string = () => {
    const length = this.length()
    return length === 0 ? '' : this.bytes.toString('utf8', this.at, (this.at += length))
  }

  /** A string that many rows have. It is decoded only once. */
  repeated = () => {
    const number = this.numberIn(this.keys)
    return (this.texts[number] ??= this.keys.keyOf(number).toString())
  }

  /** A string as its bytes. */
  buffer(): Buffer {
    const length = this.length()
    return this.bytes.subarray(this.at, (this.at += length))
  }

  /** A string as its number among some keys. */
  numberIn(keys: ByteKeys): number {
    const length = this.length()
    return keys.numberOf(this.bytes, this.at, (this.at += length))
  }

  array<T>(item: () => T): T[] {
    const items = new Array<T>(this.length())
    for (let index = 0; index < items.length; index++) items[index] = item()
    return items
  }

  private length(): number {
    let length = 0
    for (let scale = 1, byte = 128; byte >= 128; scale *= 128) length += ((byte = this.uint8()) & 127) * scale
    if (length <= this.bytes.length - this.at) return length
    throw new Error('the warehouse gave a row that is cut short')
  }
}

/** Runs `SELECT columns FROM from`, and calls `read` for each row, which must read all of its values. */
export async function readRows(
  warehouse: Warehouse,
  columns: Sql,
  from: Sql,
  read: (row: RowReader) => void,
) {
  // RowBinary itself has no ending, so each row travels as a text behind its length.
  const query = sql`
    SELECT reinterpretAsFixedString(toUInt32(length(formatRow('RowBinary', ${columns}) AS binary_row))), binary_row
    FROM ${from}`
  const done = new AbortController()
  try {
    const stream = await warehouse.stream(query, formats.raw, {
      signal: done.signal,
      settings: { max_block_size: '8192' },
    })
    const row = new RowReader()
    let [pieces, lacking] = [[] as Buffer[], 0]
    for await (const piece of stream as AsyncIterable<Buffer>) {
      pieces.push(piece)
      if ((lacking -= piece.length) > 0) continue
      const bytes = Buffer.concat(pieces)
      const endOf = (start: number) => start + 4 + (start + 4 <= bytes.length ? bytes.readUInt32LE(start) : 0)
      row.start(bytes)
      let start = 0
      for (let end; (end = endOf(start)) <= bytes.length; start = end) {
        row.uint32()
        read(row)
      }
      pieces = [bytes.subarray(start)]
      lacking = endOf(start) - bytes.length
    }
  } finally {
    done.abort()
  }
}

/** Gathers rows. Each method is named after ClickHouse's type, and none checks its value. */
export class RowWriter {
  private bytes = Buffer.allocUnsafe(1 << 16)
  private view = viewOf(this.bytes)
  length = 0

  uint8(value: number | boolean): this {
    const at = this.take(1)
    this.bytes[at] = Number(value)
    return this
  }

  /** Also for Int32. */
  uint32(value: number): this {
    const at = this.take(4)
    this.view.setUint32(at, value, true)
    return this
  }

  uint64(value: bigint): this {
    const at = this.take(8)
    this.view.setBigUint64(at, value, true)
    return this
  }

  int64(value: number): this {
    return this.uint32(value).uint32(Math.floor(value / 2 ** 32))
  }

  string(text: string): this {
    // Most texts are short and ASCII, and then a call into Node costs more than copying them.
    const start = this.length
    if (text.length < 128) {
      let [at, all] = [this.uint8(text.length).take(text.length), 0]
      for (let index = 0; index < text.length; index++)
        all |= this.bytes[at++] = Math.min(text.charCodeAt(index), 255)
      if (all < 128) return this
    }
    this.length = start
    const length = Buffer.byteLength(text)
    const at = this.array(length).take(length)
    this.bytes.write(text, at)
    return this
  }

  /** A string, given as its number among some keys. */
  key(keys: ByteKeys, number: number): this {
    const length = keys.lengthOf(number)
    const at = this.array(length).take(length)
    keys.copy(number, this.bytes, at)
    return this
  }

  /** Starts an array, whose items must follow. */
  array(length: number): this {
    for (; length >= 128; length >>>= 7) this.uint8(length | 128)
    return this.uint8(length)
  }

  uint32s(values: readonly number[]): this {
    let at = this.array(values.length).take(4 * values.length)
    for (const value of values) this.view.setUint32((at += 4) - 4, value, true)
    return this
  }

  /** Starts a nullable value, and says whether that must follow. */
  has<T>(value: T | null | undefined): value is T {
    this.uint8(value === null || value === undefined)
    return value !== null && value !== undefined
  }

  /** Gives the bytes so far, which stand until the next write, and starts again. */
  drain(): Buffer {
    const { length } = this
    this.length = 0
    return this.bytes.subarray(0, length)
  }

  /** Makes room for so many bytes, and returns where they start. */
  private take(count: number): number {
    const start = this.length
    if ((this.length += count) > this.bytes.length) {
      this.bytes = Buffer.concat([this.bytes], 2 * this.length)
      this.view = viewOf(this.bytes)
    }
    return start
  }
}

const viewOf = ({ buffer, byteOffset, length }: Buffer) => new DataView(buffer, byteOffset, length)
