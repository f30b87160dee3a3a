// Reads a list of sources, typed or saved from a spreadsheet: a source and an optional name on each line.
import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { UsageError } from '../../runtime/errors.ts'
import { columnOf, readSheet } from '../../runtime/sheet.ts'
import { nameFault } from '../../schemas/repo-key.ts'
import { isUrl } from '../git/remote.ts'

export interface Listed {
  source: string
  name?: string
}

const sourceHeadings = [
  /^(clone |git |ssh |https? |repo(sitory)? )?(source|url|path|folder|location)s?$/,
  /^(repos?|repositor(y|ies))$/,
]
const nameHeadings = [/^(full |repo(sitory)? )?name$/, /^(repo|repository)$/]

export function parseList(bytes: Buffer, file: string): Listed[] {
  const fail = (line: number, cause: string) => new UsageError(`${file}, line ${line}: ${cause}`)
  const rows = readSheet(bytes, ({ cells }) => cells.some(isSource), fail)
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
