// Where a name or a count leads. A name leads to its screen, and a count to exactly the rows that it counts.
import { type QuestionName, questions } from '../../../queries/catalog.ts'
import { parseTime } from '../../../queries/time.ts'
import { type Ask, type Row, takes } from './api.ts'
import { type Changes, changed, cleared, linkTo, presentScope, ruleKeys } from './route.ts'

const textOf = (value: unknown) => (typeof value === 'string' ? value : undefined)

/** A question's plain view. What the question does not go by stays in the bar, for the next screen. */
export const viewLink = ({ name, params }: Ask, changes?: Changes) =>
  linkTo(name, [...params, ...[...presentScope()].filter(([key]) => !takes(name, key))], changes)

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
  if (type === 'commit' || column === 'parents') return to('commit', { id: value })
  if (column === 'push_id') return to('push', { id: value })
  if (/^repo(_[ab])?$/.test(column)) return to('', { repo: value })
  if (/^(paths?|renamed_from)$/.test(column) || (params.has('files') && /^[ab]$/.test(column)))
    return to('file', { name: value })
  if (componentColumns.includes(column)) return to('component', { name: value })
  if (/^team(_[ab])?$/.test(column)) return to('team', { name: value })
  if (column === 'release') return to('release', { name: value })
  if (column === 'author') return to('person', { name: textOf(row.author_email) || value })
  if (column === 'author_email' || column === 'active_owner') return to('person', { name: value })
  if (/^(pushers?|landed_by)$/.test(column)) return to('pushes', { pusher: value })
  const tag = column === 'ref' && row.action !== 'delete' && /^refs\/tags\/(.+)/.exec(value)
  if (tag) return to('release', { name: tag[1] })
  if (/^(ref|pushed_refs|branches)$/.test(column)) return to('pushes', { ref: value })
  return undefined
}

/** These choose or arrange an answer's rows, and change no count in a row. */
const arranging = [
  'limit',
  'by',
  'compare',
  'order',
  'living',
  'include-bots',
  'min-shared',
  'min-commits',
  'cross-team',
  'active-within',
  'files',
  'count-commits',
]

/** The rows behind a count, or nothing if no question lists exactly those. */
export function countLink(ask: Ask, row: Row, column: string): string | undefined {
  if (ask.name === 'pushes' && column === 'commits')
    return nameLink(ask, row, 'push_id', 'text', row.push_id as string)
  if (column === 'dropped') {
    const rev = `${row.action === 'delete' ? 'HEAD' : (row.new_rev as string)}..${row.old_rev as string}`
    return viewLink({
      name: 'commits',
      params: new URLSearchParams({ repo: row.repo as string, rev, 'with-merges': 'true' }),
    })
  }
  const list = listBehind(ask, row, column)
  if (list) return viewLink(ask, { ...cleared(['limit', 'compare', 'by']), ...list })
  const about = subjectOf(ask, row)
  const [target, more] = (about && rowsBehind(ask, row, column)) ?? []
  if (!target) return undefined
  const kept = [...ask.params].filter(([key]) => !arranging.includes(key))
  const params = changed(kept, { ...about, ...more })
  if (target === 'commits' && !row.repo) params.set('once', 'true')
  return [...params.keys()].every((key) => takes(target, key))
    ? viewLink({ name: target, params })
    : undefined
}

/** The options by which a question itself lists what one of its counts stands for. */
function listBehind({ name, params }: Ask, row: Row, column: string): Changes | undefined {
  if (name === 'fix-rate' && (questions[name].options.list.choices as readonly string[]).includes(column))
    return { list: column, signal: row.signal as string, band: row.band as string | undefined }
  if (params.has('across') && column === 'shared')
    return { list: ['a', 'b'].map((side) => `${row[`repo_${side}`] as string}:${row[side] as string}`) }
  if (column === 'bus_factor')
    return {
      repo: row.repo as string,
      in: row.component as string,
      by: 'author',
      limit: row.bus_factor as number,
    }
  const about = column === 'repos' && subjectOf({ name, params }, row)
  if (about) return { ...about, by: 'repo', 'min-commits': undefined }
  return undefined
}

/** The options that narrow a question to what one row is about. */
function subjectOf({ name, params }: Ask, row: Row): Changes | undefined {
  const by = params.get('by')
  if (params.has('across')) return undefined
  const isPerson = 'author' in row && (name !== 'ownership' || by === 'author')
  const ranksPeople = name === 'ownership' || 'team' in row
  return {
    ...('repo' in row && { repo: row.repo as string }),
    ...('path' in row
      ? { path: row.path as string, in: undefined }
      : 'component' in row && { in: row.component as string }),
    ...('team' in row && {
      team: (row.team as string | null) ?? undefined,
      teamless: row.team === null ? 'true' : undefined,
    }),
    ...(isPerson && { author: (row.author_email || row.author) as string }),
    ...(ranksPeople && !params.has('include-bots') && { 'exclude-bots': 'true' }),
    ...(name === 'releases' && { release: row.release as string, since: undefined, until: undefined }),
    ...('period' in row &&
      (row.period === null
        ? { undated: 'true' }
        : periodOf(params, row.period as string, by ?? (name === 'activity' ? 'week' : 'month')))),
  }
}

function rowsBehind({ name, params }: Ask, row: Row, column: string): [QuestionName, Changes] | undefined {
  if (name === 'coupling') {
    const sides = { shared: [row.a, row.b], commits_a: [row.a], commits_b: [row.b] }[column] as
      string[] | undefined
    if (!sides) return undefined
    const given = params.get('max-files') ?? (params.has('files') ? '30' : '0')
    const limit = { 'max-files': given === '0' ? undefined : given }
    if (params.has('files')) return ['commits', { ...limit, path: sides, 'every-path': 'true' }]
    return sides.length === 1
      ? ['commits', { ...limit, in: sides }]
      : ['cross-component', { ...limit, in: undefined, between: sides }]
  }
  if (name === 'who-touched') return column === 'commits' ? ['who-touched', {}] : undefined
  // This counts a path's own changes, and not those of a file under all its names.
  const follow = name === 'changed-files' ? { 'no-follow': 'true' } : {}
  if (column === 'co_authored') return ['commits', { 'co-authored': 'true' }]
  if (column === 'commits') return ['commits', name === 'isolation' ? { 'min-components': 1 } : follow]
  if (column === 'pushes') return ['pushes', { ...cleared(ruleKeys), 'each-push': 'true' }]
  if (column === 'crossing') return ['commits', { 'min-components': 2 }]
  if (column === 'authors') return ['authors', { 'min-commits': 1, ...follow }]
  if (column === 'files')
    return [
      'changed-files',
      {
        since: undefined,
        rev: params
          .get('rev')
          ?.split(/\.{2,3}/)
          .at(-1),
      },
    ]
  return undefined
}

/** One bar's time, as far as it lies within the question's own. */
function periodOf(params: URLSearchParams, start: string, unit: string): Changes {
  const end = new Date(start)
  const [months, hours] = [{ month: 1, quarter: 3, year: 12 }[unit], { hour: 1, day: 24, week: 168 }[unit]]
  end.setUTCMonth(end.getUTCMonth() + (months ?? 0))
  end.setUTCHours(end.getUTCHours() + (hours ?? 0))
  const given = (key: string) => Number(parseTime(params.get(key) ?? ''))
  const text = (time: Date) => time.toISOString().replace('T00:00:00.000Z', '')
  return {
    ...(!(given('since') > Date.parse(start)) && { since: text(new Date(start)) }),
    ...(!(given('until') < end.getTime()) && { until: text(end) }),
  }
}
