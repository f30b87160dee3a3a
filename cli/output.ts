// Results go to stdout, and everything else to stderr. Whatever users wrote stays text in each format.
import type stringWidth from 'string-width'
import { csvOf } from '../queries/csv.ts'
import type { Format } from './options.ts'

// Control characters, and those that reorder text, which a terminal would obey.
const unprintable = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu
const shortEscapes: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' }
const escapeOf = (char: string) =>
  shortEscapes[char] ?? `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`

/** Escapes whatever a terminal would obey, line ends included. JSON text stays JSON with the same meaning. */
export const printable = (text: string) => text.replace(unprintable, escapeOf)

export const printableLines = (text: string) => text.split('\n').map(printable).join('\n')

export function notice(text: string): void {
  process.stderr.write(`${printableLines(text)}\n`)
}

/** Prints rows. `columns` gives the order of the columns, and the header when there are no rows. */
export function printRows(rows: object[], format: Format, columns = Object.keys(rows[0] ?? {})): void {
  process.stdout.write(renderRows(rows as Record<string, unknown>[], format, columns))
}

export function renderRows(rows: Record<string, unknown>[], format: Format, columns: string[]): string {
  const json = () => rows.map((row) => printable(JSON.stringify(row)))
  switch (format) {
    case 'json':
      return rows.length === 0 ? '[]\n' : `[\n${json().join(',\n')}\n]\n`
    case 'jsonl':
      return json().reduce((text, line) => `${text}${line}\n`, '')
    case 'csv':
      return csvText(rows, columns)
    case 'table':
      return table(rows, columns)
  }
}

export function csvText(rows: Record<string, unknown>[], columns: string[], header = true): string {
  if (columns.length === 0) return ''
  const text = csvOf(rows, columns, header)
  return process.stdout.isTTY ? printableLines(text) : text
}

function cellText(value: unknown): string {
  if (value === null || value === undefined) return ''
  if (Array.isArray(value) && value.every((item) => typeof item !== 'object')) return value.join(', ')
  return typeof value === 'string' ? value : JSON.stringify(value)
}

/** Loading string-width takes a fifth of a command's start, so it is loaded only for text that is not ASCII. */
function widthOf(text: string): number {
  if (/^[ -~]*$/.test(text)) return text.length
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  return (require('string-width') as { default: typeof stringWidth }).default(text)
}

// One long cell is left to overflow, or every row would be padded to its width.
const widestColumn = 100

function table(rows: Record<string, unknown>[], columns: string[]): string {
  if (columns.length === 0) return ''
  const lines = [columns, ...rows.map((row) => columns.map((column) => cellText(row[column])))].map((line) =>
    line.map(printable).map((text) => ({ text, width: widthOf(text) })),
  )
  const layout = columns.map((column, index) => ({
    width: lines.reduce(
      (most, line) => Math.max(most, line[index]!.width > widestColumn ? 0 : line[index]!.width),
      0,
    ),
    numeric: rows.some((row) => typeof row[column] === 'number'),
  }))
  const render = (line: (typeof lines)[number]) =>
    line.map(({ text, width }, index) => {
      const padding = ' '.repeat(Math.max(0, layout[index]!.width - width))
      if (layout[index]!.numeric) return padding + text
      return index === line.length - 1 ? text : text + padding
    })
  return lines.map((line) => `${render(line).join('  ')}\n`).join('')
}
