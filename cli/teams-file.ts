// Reads people and their teams from a spreadsheet's file.
import type { Member } from '../model/people/teams.ts'
import { UsageError } from '../runtime/errors.ts'
import { columnOf, readSheet, type SheetRow } from '../runtime/sheet.ts'

const teamHeadings = [/^teams?( name)?$/, /^(squad|group|department)( name)?$/]
const emailHeadings = [/^((work|author|git|primary) )?e ?mail( address)?$/]
const nameHeadings = [
  /^((full|display|author|employee|member) )?name$/,
  /^(person|people|author|member|employee|developer)$/,
]

const isHeader = (row: SheetRow) =>
  columnOf(row, teamHeadings) >= 0 && columnOf(row, [...emailHeadings, ...nameHeadings]) >= 0
const hasEmail = (cell: string) => /\S@\S/.test(cell)

export function parseTeams(bytes: Buffer, file: string): Member[] {
  const fail = (line: number, cause: string) => new UsageError(`${file}, line ${line}: ${cause}`)
  const rows = readSheet(bytes, (row) => isHeader(row) || row.cells.some(hasEmail), fail)
  // Whatever stands above the header is a title.
  const headerAt = rows.findIndex(isHeader)
  const header = rows[headerAt]

  const members = rows.slice(headerAt + 1).flatMap((row): Member[] => {
    if (isHeader(row)) return [] // concatenated files repeat the header
    if (row.cells.join().includes('\ufffd')) throw fail(row.line, 'it is not UTF-8: save the file as UTF-8')
    const cells = header ? namedCells(header, row) : guessedCells(row)
    if (!cells) throw fail(row.line, 'it is not an email and a team: add a header such as "name,email,team"')
    const [team, ...person] = cells
    if (!person.some(Boolean)) throw fail(row.line, 'it has no name and no email')
    // Either cell may be an email, a name, or "Name <email>".
    const emails = person
      .join(' ')
      .replaceAll('mailto:', '')
      .match(/[^\s<>,;]+@[^\s<>,;]+/g) ?? ['']
    const name = person.map((cell) => cell.replace(/\S+@\S+/g, '').trim()).find(Boolean) ?? ''
    return team ? [...new Set(emails)].map((email) => ({ team, name, email })) : []
  })
  if (members.length === 0) throw new UsageError(`${file} lists nobody with a team`)
  return members
}

type Cells = [team: string, ...person: string[]]

function namedCells(header: SheetRow, { cells }: SheetRow): Cells {
  const cellUnder = (headings: RegExp[]) => cells[columnOf(header, headings)] ?? ''
  return [cellUnder(teamHeadings), cellUnder(nameHeadings), cellUnder(emailHeadings)]
}

/** With no header, only an email tells the person from the team. */
function guessedCells({ cells }: SheetRow): Cells | undefined {
  const [people, teams] = [cells.filter(hasEmail), cells.filter((cell) => cell && !hasEmail(cell))]
  return people.length === 1 && teams.length <= 1 ? [teams[0] ?? '', people[0]!] : undefined
}
