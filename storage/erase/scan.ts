// Finds the warehouse's rows that hold an erased value. No value may stand in a statement, since ClickHouse keeps the
// text of queries and mutations. So the rows' texts are searched here, and rows are named to ClickHouse by hashes.
import type { Eraser } from '../../schemas/erasure/eraser.ts'
import { formats } from '../warehouse/formats.ts'
import { identifier, joined, type Sql, sql } from '../warehouse/sql.ts'
import type { Warehouse } from '../warehouse/warehouse.ts'

export const keyHash = (column = 'repo_key') => sql`cityHash64(toString(${identifier(column)}))`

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

interface Scanned {
  from: Sql
  /** Two hashes of 64 bits, which name a row and its repository. */
  row: Sql
  repo: Sql
  text: Sql
  /** Whether the row counts whatever its text is. */
  anyway?: Sql
}

/** Each row comes as its two hashes, a byte for `anyway`, and four for the length of its text, which follows. */
const headBytes = 21

/** Gives the rows whose text holds a value. */
export async function scan(warehouse: Warehouse, eraser: Eraser, scanned: Scanned): Promise<Hit[]> {
  const { from, row, repo, text, anyway = sql`false` } = scanned
  const query = sql`
    SELECT reinterpretAsFixedString(toUInt64(${row})), reinterpretAsFixedString(${repo}), char(${anyway}),
           reinterpretAsFixedString(toUInt32(length(${text} AS scanned_text))), scanned_text
    FROM ${from}`
  const done = new AbortController()
  const hits = new Map<string, Hit>()
  let [pieces, needed] = [[] as Buffer[], 0]
  try {
    const stream = await warehouse.stream(query, formats.raw, {
      signal: done.signal,
      settings: { max_block_size: '8192' },
    })
    for await (const piece of stream as AsyncIterable<Buffer>) {
      pieces.push(piece)
      if ((needed -= piece.length) > 0) continue
      const bytes = Buffer.concat(pieces)
      let at = 0
      for (let end; (end = endOfRow(bytes, at)) <= bytes.length; at = end) {
        const text = bytes.subarray(at + headBytes, end)
        if (!bytes[at + 16] && eraser.findEncoded(text).length === 0) continue
        const hit = {
          row: String(bytes.readBigUInt64LE(at)),
          repo: String(bytes.readBigUInt64LE(at + 8)),
          bytes: text.length,
        }
        hits.set(`${hit.row} ${hit.repo}`, hit)
      }
      pieces = [bytes.subarray(at)]
      needed = endOfRow(bytes, at) - bytes.length
    }
  } finally {
    done.abort()
  }
  return [...hits.values()]
}

/** Where the row at `at` ends, or its head does while that has not arrived. */
const endOfRow = (bytes: Buffer, at: number) =>
  at + headBytes + (at + headBytes <= bytes.length ? bytes.readUInt32LE(at + headBytes - 4) : 0)
