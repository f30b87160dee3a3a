// Finds the warehouse's rows that hold an erased value. No value may stand in a statement, since ClickHouse keeps the
// text of queries and mutations. So the rows' texts are searched here, and rows are named to ClickHouse by hashes.
import type { Eraser } from '../../schemas/erasure/eraser.ts'
import { identifier, joined, type Sql, sql } from '../warehouse/sql.ts'
import type { Warehouse } from '../warehouse/warehouse.ts'

export const keyHash = (column = 'repo_key') => sql`cityHash64(toString(${identifier(column)}))`

/** ClickHouse parses one long text far faster than a long list. */
export const isOneOf = (hash: Sql, hashes: Iterable<string>) =>
  sql`${hash} IN arrayMap(n -> toUInt64(n), splitByWhitespace(${[...hashes].join(' ')}))`

/** The types of some columns, and an expression that gives all their texts, each after a zero byte. */
export async function describe(warehouse: Warehouse, table: string, columns: string[]) {
  const rows = await warehouse.select<{ name: string; type: string }>(
    sql`DESCRIBE (SELECT ${joined(columns.map(identifier))} FROM ${identifier(table)})`,
  )
  const types = Object.fromEntries(
    rows.map(({ name, type }) => [name, type.replace(/LowCardinality\((.*)\)/, '$1')]),
  )
  const one = (value: Sql) => sql`ifNull(toString(${value}), '\x01')`
  const many = (items: Sql) => sql`arrayStringConcat(arrayMap(item -> ${one(sql`item`)}, ${items}), char(0))`
  const texts = rows.flatMap(({ name, type }) => {
    const column = identifier(name)
    if (type.startsWith('Map')) return [many(sql`mapKeys(${column})`), many(sql`mapValues(${column})`)]
    return type.startsWith('Array') ? many(column) : one(column)
  })
  return { types, text: sql`concat(char(0), ${joined(texts, sql`, char(0), `)})` }
}

export interface Hit {
  row: string
  repo: string
  bytes: number
}

/** Runs a query that gives two hashes, whether the row counts anyway, and a text. Gives the rows that hold a value. */
export async function scan(warehouse: Warehouse, eraser: Eraser, query: Sql): Promise<Hit[]> {
  const done = new AbortController()
  const hits = new Map<string, Hit>()
  let [pieces, needed] = [[] as Buffer[], 0]
  try {
    // Each row is a UInt64 twice, a byte, and the text behind its length.
    const stream = await warehouse.stream(query, done.signal, {
      default_format: 'RowBinary' as 'JSON',
      max_block_size: '8192',
    })
    for await (const piece of stream as AsyncIterable<Buffer>) {
      pieces.push(piece)
      if ((needed -= piece.length) > 0) continue
      const bytes = Buffer.concat(pieces)
      let at = 0
      for (let row; (row = readRow(bytes, at)) && row.end <= bytes.length; at = row.end) {
        const text = bytes.subarray(row.start, row.end)
        if (!bytes[at + 16] && eraser.findEncoded(text).length === 0) continue
        const hit = {
          row: String(bytes.readBigUInt64LE(at)),
          repo: String(bytes.readBigUInt64LE(at + 8)),
          bytes: text.length,
        }
        hits.set(`${hit.row} ${hit.repo}`, hit)
      }
      pieces = [bytes.subarray(at)]
      needed = (readRow(bytes, at)?.end ?? 0) - bytes.length
    }
  } finally {
    done.abort()
  }
  if (pieces.some(({ length }) => length > 0))
    throw new Error('the warehouse stopped half way through an answer')
  return [...hits.values()]
}

/** Where the text of the row at `at` starts and ends, once its length has arrived. */
function readRow(bytes: Buffer, at: number): { start: number; end: number } | undefined {
  for (let next = at + 17, length = 0, weight = 1; next < bytes.length; weight *= 128) {
    const byte = bytes[next++]!
    length += (byte & 127) * weight
    if (byte < 128) return { start: next, end: next + length }
  }
  return undefined
}
