// Questions and SQL answer in JSON, CSV or Parquet. Only JSON has a place for the notices, so the others give them in a
// header.
import { Readable } from 'node:stream'
import type { FastifyReply } from 'fastify'
import { answerText, type RowTexts } from '../queries/answer-text.ts'
import type { Answer } from '../queries/catalog.ts'
import { type Column, plainOf } from '../queries/columns.ts'
import { csvOf } from '../queries/csv.ts'

export const formats = ['json', 'csv', 'parquet'] as const
export const formatDescription =
  'With `csv` and `parquet`, the notices are a JSON array in the header Revtap-Notices.'
export const parquetType = 'application/vnd.apache.parquet'

type Row = Answer['rows'][number]
export type StreamedAnswer = Omit<Answer, 'rows'> & { rows: RowTexts }

function withNotices(reply: FastifyReply, notices: string[]) {
  // A header can hold ASCII only, and clients refuse one of over 16 KB.
  const escaped = (char: string) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`
  const header = (texts: string[]) => JSON.stringify(texts).replace(/[^ -~]/g, escaped)
  const fitting = notices.filter((_, index) => header(notices.slice(0, index + 1)).length < 8000)
  return reply.header('revtap-notices', header(fitting))
}

export const sendParquet = (
  reply: FastifyReply,
  { bytes, notices }: { bytes: Readable; notices: string[] },
) => withNotices(reply, notices).type(parquetType).send(bytes)

export function sendRows(reply: FastifyReply, format: 'json' | 'csv', answer: StreamedAnswer) {
  const send = (type: string, text: AsyncIterable<string>) =>
    reply.type(`${type}; charset=utf-8`).send(Readable.from(text, { objectMode: false }))
  if (format === 'json') return send('application/json', answerText(answer, answer.rows))
  withNotices(reply, answer.notices)
  return send('text/csv', csvText(answer))
}

const parsed = (texts: string[]) => texts.map((text) => JSON.parse(text) as Row)

async function* csvText({ columns, rows }: StreamedAnswer) {
  const names = columns.map(({ name }) => name)
  yield csvOf([], names)
  for await (const texts of rows) yield csvOf(parsed(texts), names, false)
}

/** Gives each time as milliseconds since 1970, also in the tables that a row holds. */
export async function* inMilliseconds(rows: RowTexts, columns: Record<string, Column>) {
  function convert(row: Row, columns: object): Row {
    for (const [name, column] of Object.entries(columns)) {
      const [type, value] = [plainOf(column as Column), row[name]]
      if (type === 'time' && typeof value === 'string') row[name] = Date.parse(value)
      if (typeof type === 'object' && Array.isArray(value))
        for (const inner of value) convert(inner as Row, type)
    }
    return row
  }
  for await (const texts of rows) yield parsed(texts).map((row) => JSON.stringify(convert(row, columns)))
}
