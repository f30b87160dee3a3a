// The panels that most screens share.
import type { Answer } from '../../../queries/catalog.ts'
import { Trend } from '../charts/trend.tsx'
import { type Ask, askOf, takes } from '../data/api.ts'
import { type Changes, endsOf, isGlob } from '../data/route.ts'
import { WatchThis } from '../parts/actions.tsx'
import type { Source } from '../parts/figures.tsx'
import { List } from '../parts/list.tsx'
import { Panel } from '../parts/panel.tsx'

export interface ScreenProps {
  /** The scope, with whatever narrows it to the screen's subject. */
  params: URLSearchParams
}

/** A period for bars that gives neither a handful nor thousands of them. */
export function unitFor(params: URLSearchParams): string {
  const [since, until] = endsOf(params)
  const days = ((until || Date.now()) - since) / 86_400_000
  return days <= 100
    ? 'day'
    : days <= 800 || params.has('rev') || params.has('release')
      ? 'week'
      : days <= 2000
        ? 'month'
        : 'quarter'
}

export const hasPeriod = (params: URLSearchParams) =>
  ['since', 'until', 'period', 'rev'].some((key) => params.has(key))

export const isOfOne = (params: URLSearchParams) =>
  params.getAll('repo').length === 1 && !isGlob(params.get('repo')!)

/** Adds the column `repo`, unless the screen is about one repository. */
export const withRepo = (params: URLSearchParams, ...columns: string[]) =>
  isOfOne(params) ? columns : ['repo', ...columns]

/** The names of the components that have no file left. */
export const goneIn = (components?: Answer) =>
  components?.rows.flatMap(({ component, files }) => (files === 0 ? (component as string) : [])) ?? []

const narrowing = ['rev', 'within', 'assisted', 'unassisted']

/** Says so where a panel's question cannot go by something in the bar that narrows the other panels. */
export function unheeded({ name }: Ask, params: URLSearchParams): string | undefined {
  const keys = narrowing.filter((key) => params.has(key) && !takes(name, key))
  if (keys.length > 0) return `This does not go by ${keys.map((key) => `--${key}`).join(' or ')}.`
}

export const totals = (params: URLSearchParams, more?: Source['labels']): Source => ({
  ask: askOf('activity', params, { by: 'total' }),
  labels: { commits: 'commits', authors: 'authors', ...more },
})

/** For one component or file, which the share of all commits that touch a component says nothing about. */
export const ownTotals = (params: URLSearchParams): Source => ({ ...totals(params), isBrief: true })

export const crossingLabels = {
  crossing: 'commits that cross components',
  share: 'share that cross',
}

export const crossings = (params: URLSearchParams, labels: Source['labels'] = crossingLabels): Source => ({
  ask: askOf('isolation', params, { by: 'total' }),
  labels,
})

export const Activity = ({ params, isOfPerson }: ScreenProps & { isOfPerson?: true }) => (
  <Panel title={`${isOfPerson ? 'Commits' : 'Commits and authors'} by ${unitFor(params)}`}>
    <Trend ask={askOf('activity', params, { by: unitFor(params) })} columns={isOfPerson && ['commits']} />
  </Panel>
)

export const People = ({ params }: ScreenProps) => (
  <List
    title="People"
    ask={askOf('authors', params, { limit: 10, 'min-commits': 1 })}
    show={['author', 'commits', 'last_commit']}
    bars="commits"
    says={/by bots/}
  />
)

/** One person's commits have one author. */
const counts = (params: URLSearchParams) => (params.has('author') ? ['commits'] : ['commits', 'authors'])

export const Hotspots = ({ params }: ScreenProps) => (
  <List
    title="Most changed files"
    ask={askOf('hotspots', params, { limit: 10 })}
    show={withRepo(params, 'path', ...counts(params))}
    bars="commits"
  />
)

export const Components = ({ params }: ScreenProps) => (
  <List
    title="Most changed components"
    ask={askOf('hotspots', params, { limit: 10, by: 'component' })}
    show={withRepo(params, 'component', ...counts(params))}
    bars="commits"
  />
)

export function Commits({
  params,
  title = 'Latest commits',
  changes,
}: ScreenProps & { title?: string; changes?: Changes }) {
  const ask = askOf(changes ? 'cross-component' : 'commits', params, {
    limit: 10,
    ...(!isOfOne(params) && { once: 'true' }),
    ...changes,
  })
  return (
    <List
      {...{ title, ask }}
      show={withRepo(
        params,
        'commit',
        params.get('time') === 'author' ? 'author_time' : 'committer_time',
        'author',
        'subject',
        'components',
      )}
      action={<WatchThis key={ask.params.toString()} ask={ask} />}
    />
  )
}

export function Pushes({ params }: ScreenProps) {
  const ask = askOf('pushes', params, { limit: 10, 'count-commits': 'true' })
  const show = withRepo(
    params,
    'time',
    'ref',
    'action',
    'pusher',
    'commits',
    'dropped',
    'old_rev',
    'new_rev',
    'push_id',
  )
  return (
    <List
      title="Latest pushes"
      {...{ ask, show }}
      about={unheeded(ask, params)}
      headings={{ commits: 'commits brought' }}
      action={<WatchThis key={ask.params.toString()} ask={ask} />}
    />
  )
}
