// Reads people and their teams from a spreadsheet's file.
import type { Member } from './teams.ts'
import { UsageError } from '../../runtime/errors.ts'
import {
  columnOf,
  columnsOf,
  type Layout,
  readSheet,
  Reporter,
  type SheetRow,
  startsWithHash,
} from '../../runtime/text/sheet.ts'

const teamHeadings = [/^teams?( name)?$/, /^(squad|group|department)( name)?$/]
const emailHeadings = [/^((work|author|git|primary) )?e ?mail( address)?$/]
const nameHeadings = [
  /^((full|display|author|employee|member) )?name$/,
  /^(person|people|author|member|employee|developer)$/,
]

const email = '[^\\s<>()"“”,;]+@[^\\s<>()"“”,;]+'
const onePerson = new RegExp(`^(${email}|[^<>@]*<${email}>)$`)
const hasEmail = (cell: string) => /\S@\S/.test(cell)

const layout: Layout = {
  isHeader: (row) =>
    !row.cells.some(hasEmail) &&
    columnOf(row, teamHeadings) >= 0 &&
    columnOf(row, [...emailHeadings, ...nameHeadings]) >= 0,
  isKey: (cell) => onePerson.test(cell),
  fewestCells: 2,
  // Teams are named after chat channels, such as #payments.
  keepsHash: (row) => columnsIn(row)?.team === 0 && row.cells.slice(1).some(Boolean),
}

export function parseTeams(bytes: Buffer, file: string, notice: (text: string) => void): Member[] {
  const report = new Reporter(file, notice)
  const { titles, rows } = readSheet(bytes, layout, report)
  const read = rows.map((row) => ({ row, members: membersIn(row, report) }))
  const members = read.flatMap(({ members }) => members)
  if (members.length === 0) throw new UsageError(`${file} lists nobody with a team`)

  const teams = new Set(members.map(({ team }) => team.toLowerCase()))
  const mayBeComment = ({ team }: Member) => team.startsWith('#') && teams.has(team.slice(1).toLowerCase())
  const unclear = read.find(({ row, members }) => startsWithHash(row) && members.some(mayBeComment))
  if (unclear) {
    throw report.fault(
      unclear.row.line,
      `"${unclear.members[0]!.team}" may be a team or a comment: put a team in quotes, or a space after the "#" of a comment`,
    )
  }
  report.notice(
    titles.filter(({ cells }) => cells.some(layout.isKey)),
    'left out, since the header comes later',
  )
  report.notice(
    read.flatMap(({ row, members }) => (members.length === 0 ? row : [])),
    'left out, for lack of a team',
  )
  return members
}

/** With no header, only an email tells the person from the team. */
function columnsIn({ header, cells }: SheetRow): { team: number; person: number[] } | undefined {
  if (header) {
    const person = [columnOf(header, nameHeadings), ...columnsOf(header, emailHeadings)]
    return { team: columnOf(header, teamHeadings), person }
  }
  const filled = [...cells.keys()].filter((at) => cells[at])
  const [person, teams] = [true, false].map((is) => filled.filter((at) => hasEmail(cells[at]!) === is))
  return person!.length === 1 && teams!.length <= 1 ? { team: teams![0] ?? -1, person: person! } : undefined
}

/** Text that was pasted from a page or a chat has spaces of other kinds, and marks that cannot be seen. */
const plain = (cell = '') =>
  cell
    .replace(/[\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]/g, '')
    .replace(/\s+/g, ' ')
    .trim()

/** One for each email of the row, or none if it has no team. */
function membersIn(row: SheetRow, report: Reporter): Member[] {
  const columns = columnsIn(row)
  if (!columns)
    throw report.fault(row.line, 'it is not an email and a team: add a header such as "name,email,team"')
  const team = plain(row.cells[columns.team])
  const person = columns.person.map((at) => plain(row.cells[at]).replace(/(^| )#.*/, ''))
  const cause = faultOf(row, team, person, row.commentAt === columns.team)
  if (cause) throw report.fault(row.line, cause)

  // Either cell may be an email, a name, or "Name <email>".
  const emails = person.join(' ').replaceAll('mailto:', '').match(new RegExp(email, 'g')) ?? ['']
  const name = person.map((cell) => cell.replace(/\S+@\S+/g, '').trim()).find(Boolean) ?? ''
  return team ? [...new Set(emails)].map((email) => ({ team, name, email })) : []
}

/** Why the row may not mean this team and person. `isCut` says that a comment began in the team's cell. */
function faultOf({ cells, header }: SheetRow, team: string, person: string[], isCut: boolean) {
  const isUnsplit = (cell: string) =>
    /^[^@]*[,;\t].*\S@|\S@.*[,;\t][^@]+$/.test(cell) &&
    (cells.length === 1 || (!header && !layout.isKey(cell)))
  if (cells.some(isUnsplit)) return 'its separator is not that of the other lines'
  if (!team) return undefined
  if (isCut)
    return 'its "#" may start a comment or be part of the team: remove the comment, or put the team in quotes'
  if (/^#(N\/A|(REF|VALUE|NULL)!|NAME\?)$/.test(team))
    return `its team is ${team}, which is a spreadsheet's error`
  if (layout.isKey(team) && !person.some(hasEmail))
    return 'its email stands under the team: put a cell that holds the separator in quotes'
  return person.some(Boolean) ? undefined : 'it has no name and no email'
}
