// Where a name or a count leads. A name leads to its screen, and a count to exactly the rows that it counts.
import { type Question, type QuestionName, questions } from '../../../queries/catalog.ts'
import type { Link } from '../../../queries/columns.ts'
import { parseCommand } from '../../../queries/command.ts'
import { ruleOptions } from '../../../queries/options.ts'
import { endOf } from '../../../queries/time.ts'
import { literalGlob, personName } from '../../../runtime/text/names.ts'
import { type Ask, type Row, takes } from './api.ts'
import {
  type Changes,
  changed,
  cleared,
  endsOf,
  linkTo,
  only,
  presentScope,
  uncompared,
  zoneOf,
} from './route.ts'

const textOf = (value: unknown) => (typeof value === 'string' ? value : undefined)

/** The link to a question's own screen. Options of the bar that it does not take stay there, for the next screen. */
export const viewLink = ({ name, params }: Ask, changes?: Changes) =>
  linkTo(name, [...params, ...[...presentScope()].filter(([key]) => !takes(name, key))], changes)

/** The screen that answers a command line, such as a finding's evidence. */
export const commandLink = (line: string) => viewLink(parseCommand(line) as Ask)

/** The person whose name or email is in a column. The other stands beside it: `successor` has `successor_email`. */
function personIn(row: Row, column: string): string {
  const nameColumn = column.replace('_email', '')
  const [name, email] = [row[nameColumn], row[nameColumn.replace(/(_before)?$/, '_email$1')]].map(textOf)
  return name !== undefined && email !== undefined ? personName(name, email) : (name ?? email)!
}

const componentColumns = ['component', 'components', 'a', 'b']

/** The screen of one name or id in a row. `value` may be one item of a list. */
export function nameLink(
  { params }: Ask,
  row: Row,
  column: string,
  type: string,
  value: string,
): string | undefined {
  const repo = textOf(row[`repo_${column}`] ?? row.repo) ?? params.getAll('repo')
  const to = (view: string, changes: Changes) => linkTo(view, presentScope(), { repo, ...changes })
  if (type === 'command') return commandLink(value)
  if (type === 'commit' || /^(parents|replaced_by)$/.test(column)) return to('commit', { id: value })
  if (column === 'push_id') return to('push', { id: value })
  if (/^repo(_[ab])?$/.test(column)) return to('', { repo: value })
  if (
    /^(paths?|latest_path|renamed_from|given)$/.test(column) ||
    (params.has('files') && /^[ab]$/.test(column))
  )
    return to('file', { name: value })
  if (componentColumns.includes(column)) return to('component', { name: value })
  if (/^team(_[ab])?$/.test(column)) return to('team', { name: value })
  if (/^(releases?|previous)$/.test(column)) return to('release', { name: value })
  if (/^(author(_email)?(_before)?|active_owner|successor)$/.test(column))
    return to('person', { name: personIn(row, column) })
  if (/^(pushers?|landed_by)$/.test(column)) return to('pushes', { pusher: value })
  const tag = column === 'ref' && row.action !== 'delete' && /^refs\/tags\/(.+)/.exec(value)
  if (tag) return to('release', { name: tag[1] })
  if (/^(ref|pushed_refs|branches)$/.test(column)) return to('pushes', { ref: value })
  return undefined
}

/** The rows behind a count, by its column's link, or nothing if no question lists exactly those. */
export function countLink(ask: Ask, row: Row, column: string): string | undefined {
  const { columns }: Question = questions[ask.name]
  const holds = ({ given = [], where = {} }: Link) =>
    given.every((option) => ask.params.has(option)) &&
    Object.entries(where).every(([name, value]) => row[name] === value)
  const link = Array.isArray(columns[column]) && columns[column].find(holds)
  if (!link) return undefined

  const name = link.question as QuestionName
  const values = {
    ...row,
    rev_end: ask.params
      .get('rev')
      ?.split(/\.{2,3}/)
      .at(-1),
  }
  const own = Object.entries(link.with ?? {}).map(
    ([key, given]) => [key, filled(given, values, key === 'path' ? literalGlob : String)] as const,
  )
  const changes = { ...subjectOf(ask, row), ...Object.fromEntries(own) }
  const kept = new URLSearchParams([...keptFor(link, ask)])
  const params = changed('since' in changes || 'until' in changes ? withEnds(kept) : kept, changes)
  // A total across repositories counts a commit once, however many forks hold it.
  if (name === 'commits' && !row.repo) params.set('once', 'true')
  return [...params.keys()].every((key) => takes(name, key)) ? viewLink({ name, params }) : undefined
}

/** Puts --since and --until in place of --period, so that a link can change one of them. */
function withEnds(params: URLSearchParams): URLSearchParams {
  if (!params.has('period')) return params
  const [since, until] = endsOf(params).map((time) => timeText(params, new Date(time)))
  return changed(params, { period: undefined, since, until })
}

/** With --tz, a bare date would be read in that zone. */
const timeText = (params: URLSearchParams, time: Date) =>
  time.toISOString().replace(params.has('tz') ? '.000' : 'T00:00:00.000Z', '')

/** Puts the row's values in place of each `{name}`. An option that comes out empty is not set. */
const filled = (given: string | number | string[] | null, values: Row, write: (value: string) => string) =>
  [given ?? []]
    .flat()
    .map((text) =>
      String(text).replace(/\{(\w+)\}/g, (_, name: string) =>
        write(String((values[name] as string | null) ?? '')),
      ),
    )

/** The options that a link takes over from the question that gave the count. */
function keptFor(link: Link, { name, params }: Ask): Iterable<[string, string]> {
  if (link.afresh) return only(presentScope(), Object.keys(ruleOptions))
  if (link.question === name) return changed(uncompared(params), cleared(['limit', 'by']))
  const { options }: Question = questions[name]
  // A bound of 0 is none, which other questions say by leaving the option out.
  const isNoBound = (key: string, value: string) => options[key]?.type === 'number' && value === '0'
  return [...params].filter(([key, value]) => !options[key]?.arranges && !isNoBound(key, value))
}

/** The options that narrow a question to what one row is about. */
function subjectOf({ name, params }: Ask, row: Row): Changes {
  const { options }: Question = questions[name]
  const by = params.get('by') ?? (options.by?.default as string)
  return {
    ...('repo' in row && { repo: row.repo as string }),
    ...('path' in row
      ? { path: literalGlob(row.path as string), in: undefined }
      : 'component' in row && { in: row.component as string }),
    ...('team' in row && {
      team: (row.team as string | null) ?? undefined,
      teamless: row.team === null ? 'true' : undefined,
      ...(!params.has('include-bots') && { 'exclude-bots': 'true' }),
    }),
    // A component's row may name its main author, and is still about the whole component.
    ...('author' in row && by !== 'component' && { author: personIn(row, 'author') }),
    ...('period' in row &&
      (row.period === null ? { undated: 'true' } : periodOf(params, row.period as string, by))),
  }
}

/** The period that starts at `start`, cut to the question's own --since and --until. */
function periodOf(params: URLSearchParams, start: string, unit: string): Changes {
  const end = endOf(new Date(start), unit, zoneOf(params))
  const [since, until] = endsOf(params)
  return {
    ...(!(since > Date.parse(start)) && { since: timeText(params, new Date(start)) }),
    ...(!(until < end.getTime()) && { until: timeText(params, end) }),
  }
}
