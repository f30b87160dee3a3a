// An answer as it travels: one JSON object, with its columns on the first line, a row on each of the next, and its
// notices on the last. So all the rows of a fleet can pass from ClickHouse to a file, and nobody holds them.
import type { Answer } from './catalog.ts'

/** `rows` is the text of a JSON array, with each bracket and each row on a line of its own. */
export async function* answerText(
  { columns, notices }: Omit<Answer, 'rows'>,
  rows: AsyncIterable<Buffer> | string[],
) {
  yield `{"columns":${JSON.stringify(columns)},"rows":`
  yield* rows
  yield `,"notices":${JSON.stringify(notices)}}\n`
}

export const rowsText = (rows: object[]) => [`[\n${rows.map((row) => JSON.stringify(row)).join(',\n')}\n]\n`]

/** Hands on the rows as JSON texts, some at a time, and returns the rest of the answer. */
export async function readAnswerText(
  bytes: AsyncIterable<Buffer>,
  onRows: (rows: string[], columns: Answer['columns']) => void,
): Promise<Omit<Answer, 'rows'>> {
  let columns: Answer['columns'] | undefined
  let notices: string[] | undefined
  let pending: Buffer[] = []
  for await (const chunk of bytes) {
    const end = chunk.lastIndexOf(10) + 1
    pending.push(end > 0 ? chunk.subarray(0, end) : chunk)
    if (end === 0) continue
    const lines = Buffer.concat(pending).toString().split('\n')
    pending = [chunk.subarray(end)]
    columns ??= (JSON.parse(`${lines.shift()}]}`) as Answer).columns
    const rows = lines
      .filter((line) => line[0] === '{')
      .map((line) => (line.endsWith(',') ? line.slice(0, -1) : line))
    if (rows.length > 0) onRows(rows, columns)
    const last = lines.at(-2)
    if (last?.startsWith(',"notices":')) notices = (JSON.parse(`{${last.slice(1)}`) as Answer).notices
  }
  if (!columns || !notices) throw new Error('the answer was cut short')
  return { columns, notices }
}
