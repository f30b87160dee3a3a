// What the screens of a component, a file, a person, a team and a release share. Each narrows the scope to its subject.
import type { ComponentChildren } from 'preact'
import type { Found } from '../../../queries/search.ts'
import { type Ask, type Row, saysMoreRows, useAnswer, useRequest } from '../data/api.ts'
import { changed, cleared, linkTo, only, scopeKeys } from '../data/route.ts'
import { Loading, Notices, Panel, Title } from '../parts/panel.tsx'
import { Table } from '../parts/table.tsx'
import { Commits, isOfOne, type ScreenProps } from './common.tsx'

export interface ThingProps extends ScreenProps {
  name: string
}

interface HeadingProps extends ScreenProps {
  kind: ComponentChildren
  /** A word on its state, such as "gone". */
  tag?: string | false
  children: ComponentChildren
}

export function Heading({ kind, tag, params, children }: HeadingProps) {
  const repos = params.getAll('repo')
  const where = repos.length > 0 && (
    <>
      {' '}
      in <a href={linkTo('', params, { within: undefined })}>{repos.join(', ')}</a>
    </>
  )
  return (
    <Title
      kind={
        <>
          {kind}
          {where}
        </>
      }
    >
      {children}
      {tag && <span class="tag">{tag}</span>}
    </Title>
  )
}

interface InOneProps extends ThingProps {
  /** A question whose rows say which repositories have the subject. */
  ask: Ask
  kind: string
  /** The columns to tell those repositories apart by. */
  show: string[]
  /** Gets the scope narrowed to that repository, and its rows once they are known. */
  children(params: URLSearchParams, rows: Row[] | undefined, notices: string[]): ComponentChildren
}

/** A file or a tag belongs to one repository. Where several in the scope have that name, the reader chooses. */
export function InOneRepo({ ask, kind, name, params, show, children }: InOneProps) {
  const loaded = useAnswer(ask)
  const { rows, notices = [] } = loaded.data ?? {}
  const isCut = notices.some(saysMoreRows)
  const repos = new Set(rows?.map(({ repo }) => repo as string))
  if (repos.size === 1) return <>{children(changed(params, { repo: [...repos] }), rows, notices)}</>
  if (!rows && !loaded.error && isOfOne(params)) return <>{children(params, rows, notices)}</>
  return (
    <>
      <Heading {...{ kind, params }}>{name}</Heading>
      <Panel
        title={
          repos.size > 1 &&
          `${repos.size}${isCut ? ' or more' : ''} repositories have one of this name. Choose one, here or in the bar.`
        }
      >
        <Loading loaded={loaded}>
          {(answer) =>
            repos.size > 1 ? (
              <Table {...{ ask, answer }} show={['repo', ...show]} />
            ) : (
              <Notices notices={answer.notices} />
            )
          }
        </Loading>
      </Panel>
    </>
  )
}

const unnarrowing = ['repo', 'tz', 'time']

/** The same repositories, with every commit that was ever pushed to them. */
export const widest = (params: URLSearchParams) =>
  changed(params, {
    ...cleared(scopeKeys.filter((key) => !unnarrowing.includes(key))),
    'all-branches': 'true',
  })

interface OutsideProps extends ThingProps {
  view: string
  children: ComponentChildren
}

/** In place of empty panels, for a subject whose commits all lie outside the scope. `params` are from `widest`. */
export const OutsideScope = ({ view, name, params, children }: OutsideProps) => (
  <>
    <Panel>
      <p class="empty">
        {children}{' '}
        <a href={linkTo(view, only(params, scopeKeys), { name })}>Count all time and every branch</a>
      </p>
    </Panel>
    <Commits params={params} title="Latest commits, at any time and on any branch" />
  </>
)

/** Draws once it is known whether the viewer knows of any team, since a question about teams fails without one. */
export const WithTeams = ({ children }: { children(hasTeams: boolean): ComponentChildren }) => (
  <Loading loaded={useRequest<{ rows: Found[] }>('search', { kind: 'team' })}>
    {({ rows }) => children(rows.length > 0)}
  </Loading>
)
