// Reads a list of sources, typed or saved from a spreadsheet: a source and an optional name on each line.
import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { CsvError, parse } from 'csv-parse/sync'
import { UsageError } from '../../runtime/errors.ts'
import { nameFault } from '../../schemas/repo-key.ts'
import { isUrl } from '../git/remote.ts'

export interface Listed {
  source: string
  name?: string
}

interface Row {
  line: number
  cells: string[]
}

const sourceHeadings = [
  /^(clone |git |ssh |https? |repo(sitory)? )?(source|url|path|folder|location)s?$/,
  /^(repos?|repositor(y|ies))$/,
]
const nameHeadings = [/^(full |repo(sitory)? )?name$/, /^(repo|repository)$/]

export function parseList(bytes: Buffer, file: string): Listed[] {
  const fail = (line: number, cause: string) => new UsageError(`${file}, line ${line}: ${cause}`)
  const rows = readRows(bytes, fail)
  // Whatever stands above a header is a title.
  const headerAt = rows.findIndex((row) => !row.cells.some(isSource) && columnOf(row, sourceHeadings) >= 0)
  const header = rows[headerAt]
  if (rows.slice(0, Math.max(headerAt, 0)).some((row) => row.cells.some(isSource))) {
    throw fail(header!.line, 'a header must come before the first source')
  }
  // A sheet may start in its second column.
  const sourceAt = header
    ? columnOf(header, sourceHeadings)
    : rows.reduce((least, { cells }) => Math.min(least, cells.findIndex(Boolean)), Infinity)
  const nameAt = header ? columnOf(header, nameHeadings, sourceAt) : sourceAt + 1

  const listed = rows.slice(headerAt + 1).flatMap(({ line, cells }): Listed[] => {
    if (cells.join() === header?.cells.join()) return [] // concatenated lists repeat the header
    if (cells.join().includes('\ufffd')) throw fail(line, 'it is not UTF-8: save the list as UTF-8')
    if (!header && cells.slice(nameAt + 1).some(Boolean)) {
      throw fail(
        line,
        'it has more than a source and a name: add a header that says which columns are "source" and "name"',
      )
    }
    const [source, name] = cells[nameAt]
      ? [cells[sourceAt], cells[nameAt]]
      : splitAtSpace(cells[sourceAt] ?? '')
    if (!source) throw fail(line, 'it has no source')
    if (name && (isUrl(name) || nameFault(name))) {
      throw fail(
        line,
        `its name is not valid: ${isUrl(name) ? 'it is a URL, and the source comes first' : nameFault(name)}`,
      )
    }
    return [{ source: expandHome(source), name }]
  })
  if (listed.length === 0) throw new UsageError(`${file} lists no source`)
  return listed
}

/** The rows that hold anything, split by the first separator that the list uses. */
function readRows(bytes: Buffer, fail: (line: number, cause: string) => Error): Row[] {
  let fault: CsvError | undefined
  let unsplit: Row[] | undefined
  for (const delimiter of ['\t', ';', ',']) {
    try {
      const rows: Row[] = []
      parse(bytes, {
        ...{
          delimiter,
          bom: true,
          comment: '#',
          comment_no_infix: true,
          record_delimiter: ['\r\n', '\n', '\r'],
        },
        ...{ relax_column_count: true, trim: true },
        on_record: (cells: string[], { lines }) =>
          void rows.push({ line: lines, cells: cells.map((cell) => cell.replace(/\s+#.*/, '').trim()) }),
      })
      const filled = rows.filter(
        ({ cells }) => cells.some(Boolean) && !/^(#|sep=)/.test(cells.find(Boolean)!),
      )
      if (filled.some(({ cells }) => cells.length > 1 && cells.some(isSource))) return filled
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

function columnOf({ cells }: Row, headings: RegExp[], besides?: number): number {
  const words = cells.map((cell, index) =>
    index === besides ? '' : cell.toLowerCase().replace(/[\s_-]+/g, ' '),
  )
  return (
    headings.map((heading) => words.findIndex((word) => heading.test(word))).find((index) => index >= 0) ?? -1
  )
}

const expandHome = (path: string) => path.replace(/^~(?=\/|$)/, homedir())

/** A bare word such as "repos" counts as a heading, even if a folder has that name. */
const isSource = (cell: string) => isUrl(cell) || (/[/.~]/.test(cell) && existsSync(expandHome(cell)))

/** Lists are also typed with a space before the name. A path may hold spaces too, so this checks which path exists. */
function splitAtSpace(cell: string): [string, string?] {
  const [, source = '', name] = /^(.*\S)\s+(\S+)$/.exec(cell) ?? []
  const splits =
    !existsSync(expandHome(cell)) && (isUrl(source) || (source && existsSync(expandHome(source))))
  return splits ? [source, name] : [cell]
}
