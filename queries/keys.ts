// What TypeScript works out about commits and paths goes back to SQL as a lookup. Its keys are 64 bits that
// stand for a repository's commit or path. Only ClickHouse makes them, and they travel packed, in base64,
// since it parses a long string far faster than a long array.
import { type Sql, sql } from './sql.ts'

export type Keys = BigUint64Array

export const commitKey = (id: Sql) => sql`bitXor(reinterpretAsUInt64(${id}), salt)`
export const pathKey = (path: Sql) => sql`bitXor(cityHash64(${path}), salt)`
/** The column that both keys need beside them. */
export const salt = sql`CAST(cityHash64(repo_key) AS UInt64) AS salt`

/** An array of keys as one text, for `unpack`. */
export const packed = (keys: Sql) => sql`base64Encode(reinterpretAsString(${keys}))`

export const unpack = (text: string): Keys =>
  new BigUint64Array(new Uint8Array(Buffer.from(text, 'base64')).buffer)

function array(parts: ArrayBufferView[], type: string): Sql {
  const bytes = Buffer.concat(parts.map((part) => Buffer.from(part.buffer, part.byteOffset, part.byteLength)))
  return sql`reinterpret(base64Decode(${bytes.toString('base64')}), ${`Array(${type})`})`
}

const areEmpty = (keys: Keys[]) => keys.every(({ length }) => length === 0)

export const isAmong = (key: Sql, keys: Keys[]) =>
  areEmpty(keys) ? sql`false` : sql`${key} IN (SELECT arrayJoin(${array(keys, 'UInt64')}))`

/** The number that stands beside a key, or 0. */
export function lookUp(key: Sql, parts: { keys: Keys; numbers: Uint32Array }[]): Sql {
  const keys = parts.map((part) => part.keys)
  const numbers = parts.map((part) => part.numbers)
  if (areEmpty(keys)) return sql`toUInt32(0)`
  return sql`transform(${key}, (SELECT ${array(keys, 'UInt64')}), (SELECT ${array(numbers, 'UInt32')}), toUInt32(0))`
}
