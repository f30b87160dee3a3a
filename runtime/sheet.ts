// Reads a table as a spreadsheet saves it, or as a person types it.
import { CsvError, parse } from 'csv-parse/sync'

export interface SheetRow {
  line: number
  cells: string[]
}

/** The rows that hold anything, split by the first separator that gives a row which `isSplit` knows for one. */
export function readSheet(
  bytes: Buffer,
  isSplit: (row: SheetRow) => boolean,
  fail: (line: number, cause: string) => Error,
): SheetRow[] {
  let fault: CsvError | undefined
  let unsplit: SheetRow[] | undefined
  for (const delimiter of ['\t', ';', ',']) {
    try {
      const rows: SheetRow[] = []
      parse(bytes, {
        delimiter,
        bom: true,
        comment: '#',
        comment_no_infix: true,
        record_delimiter: ['\r\n', '\n', '\r'],
        relax_column_count: true,
        trim: true,
        on_record: (cells: string[], { lines }) =>
          void rows.push({
            line: lines,
            cells: cells.map((cell) => cell.replace(/\s+#(?!\d+$).*/, '').trim()),
          }),
      })
      const filled = rows.filter(
        ({ cells }) => cells.some(Boolean) && !/^(#|sep=)/.test(cells.find(Boolean)!),
      )
      if (filled.some((row) => row.cells.length > 1 && isSplit(row))) return filled
      unsplit = filled
    } catch (error) {
      if (!(error instanceof CsvError)) throw error
      fault = error
    }
  }
  if (unsplit) return unsplit
  // The parser's message would quote the line, which may hold a password.
  throw fail(Number(fault!.lines), 'its quotes do not match')
}

/** The column of the first of `headings` that a header has, or -1. */
export function columnOf({ cells }: SheetRow, headings: RegExp[], besides?: number): number {
  const words = cells.map((cell, index) =>
    index === besides ? '' : cell.toLowerCase().replace(/[\s_-]+/g, ' '),
  )
  return (
    headings.map((heading) => words.findIndex((word) => heading.test(word))).find((index) => index >= 0) ?? -1
  )
}
