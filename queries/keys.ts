// What TypeScript works out about commits and paths goes back to SQL as a lookup. Its keys are 64 bits that
// stand for a repository's commit or path. Only ClickHouse makes them, and they travel packed, in base64,
// since it parses a long string far faster than a long array.
import { type Sql, sql } from '../storage/warehouse/sql.ts'

export type Keys = BigUint64Array

export const commitKey = (id: Sql) => sql`bitXor(reinterpretAsUInt64(${id}), salt)`
export const pathKey = (path: Sql) => sql`bitXor(cityHash64(${path}), salt)`
/** The same for all the paths directly in one folder. */
export const folderKey = (path: Sql) =>
  pathKey(sql`substring(${path}, 1, length(${path}) + 1 - position(concat(reverse(${path}), '/'), '/'))`)
/** The column that all keys need beside them. */
export const salt = sql`CAST(cityHash64(repo_key) AS UInt64) AS salt`

/** An array of keys as one text, for `unpack`. */
export const packed = (keys: Sql) => sql`base64Encode(reinterpretAsString(${keys}))`

export const unpack = (text: string): Keys =>
  new BigUint64Array(new Uint8Array(Buffer.from(text, 'base64')).buffer)

const bytesOf = (parts: ArrayBufferView[]) =>
  Buffer.concat(parts.map((part) => Buffer.from(part.buffer, part.byteOffset, part.byteLength)))

const array = (bytes: Buffer, type: string) =>
  sql`reinterpret(base64Decode(${bytes.toString('base64')}), ${`Array(${type})`})`

export function isAmong(key: Sql, keys: Keys[]): Sql {
  const bytes = bytesOf(keys)
  return bytes.length === 0 ? sql`false` : sql`${key} IN (SELECT arrayJoin(${array(bytes, 'UInt64')}))`
}

/** ClickHouse refuses a longer constant array in a condition. */
const longestArray = 1_000_000

export interface Numbered {
  keys: Keys
  numbers: Uint32Array
}

/** The number that stands beside a key. */
export function lookUp(key: Sql, parts: Numbered[], otherwise = sql`toUInt32(0)`): Sql {
  const [keys, numbers] = [
    bytesOf(parts.map((part) => part.keys)),
    bytesOf(parts.map((part) => part.numbers)),
  ]
  let found = otherwise
  for (let start = 0; start < numbers.length / 4; start += longestArray) {
    const from = array(keys.subarray(8 * start, 8 * (start + longestArray)), 'UInt64')
    const to = array(numbers.subarray(4 * start, 4 * (start + longestArray)), 'UInt32')
    found = sql`transform(${key}, (SELECT ${from}), (SELECT ${to}), ${found})`
  }
  return found
}
