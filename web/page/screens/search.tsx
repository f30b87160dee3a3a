// What the search box finds, in all the repositories that the token covers.
import type { Answer } from '../../../queries/catalog.ts'
import type { SearchKind } from '../../../queries/options.ts'
import type { Found } from '../../../queries/search.ts'
import { groupBy } from '../../../runtime/group.ts'
import { askOf, useRequest, useRows } from '../data/api.ts'
import { linkTo, portable } from '../data/route.ts'
import { List } from '../parts/list.tsx'
import { Loading, Panel, Title } from '../parts/panel.tsx'
import { columnsOf, Table } from '../parts/table.tsx'
import type { ScreenProps } from './common.tsx'

const mostOfKind = 20

/** For each kind, its title, the screen that one leads to, and the option that names it there. */
const kinds: Record<SearchKind, [title: string, view: string, option: string]> = {
  commit: ['Commits', 'commit', 'id'],
  push: ['Pushes', 'push', 'id'],
  repo: ['Repositories', '', 'repo'],
  component: ['Components', 'component', 'name'],
  person: ['People', 'person', 'name'],
  pusher: ['Pushers', 'pushes', 'pusher'],
  team: ['Teams', 'team', 'name'],
  release: ['Releases', 'release', 'name'],
  file: ['Files', 'file', 'name'],
}

function Result({ params, found: { kind, repo, name, label, note } }: ScreenProps & { found: Found }) {
  const [, view, option] = kinds[kind]
  const id = kind === 'commit' ? name.slice(0, 12) : kind === 'push' && name.slice(-8)
  const details = [kind === 'file' && note ? `once ${note}` : note, repo].filter(Boolean)
  return (
    <li>
      <a href={linkTo(view, params, { repo: repo ?? undefined, [option]: name })}>
        {id && <code>{id} </code>}
        {label || (!id && name)}
      </a>{' '}
      <span class="quiet">{details.join(', in ')}</span>
    </li>
  )
}

export function Search({ params: scope, name: text }: ScreenProps & { name: string }) {
  const params = portable(scope)
  const found = useRequest<{ rows: Found[] }>('search', { text, limit: mostOfKind + 1 })
  const isWholeId = /^([0-9a-f]{40}|[0-9a-f]{64})$/i.test(text)
  return (
    <>
      <Title kind="search">{text}</Title>
      <Loading loaded={found}>
        {({ rows }) => {
          if (rows.length === 0) return isWholeId ? <Content id={text} /> : <Nothing text={text} />
          const byKind = groupBy(rows, ({ kind }) => kind)
          return Object.entries(kinds).map(([kind, [title]]) => {
            const things = byKind.get(kind as SearchKind)
            return (
              things && (
                <Panel key={kind} title={title}>
                  <ul class="choices">
                    {things.slice(0, mostOfKind).map((found) => (
                      <Result key={`${found.repo} ${found.name}`} {...{ params, found }} />
                    ))}
                  </ul>
                  {things.length > mostOfKind && (
                    <p class="tally">These are the closest {mostOfKind}. Type more to find the others.</p>
                  )}
                </Panel>
              )
            )
          })
        }}
      </Loading>
    </>
  )
}

const Nothing = ({ text }: { text: string }) => (
  <p class="empty">
    No repository, component, file, person, pusher, release or team has this in its name.{' '}
    {/^[0-9a-f]+$/i.test(text) &&
      (text.length < 4
        ? 'An id needs at least 4 digits.'
        : "It is the id of no commit or push. To find a file's content, give its whole blob id.")}
  </p>
)

/** A whole id that is no commit's may be a blob's, in any period. */
function Content({ id }: { id: string }) {
  const ask = askOf('blob', new URLSearchParams({ id }))
  return (
    <Loading loaded={useRows(ask)}>
      {({ rows }) =>
        rows.length === 0 ? (
          <p class="empty">No commit has this id, and no file has had this content.</p>
        ) : (
          <List
            title="Files with this content"
            ask={ask}
            show={['repo', 'path', 'commit', 'author', 'pusher', 'present']}
          />
        )
      }
    </Loading>
  )
}

export const Repositories = ({ params, rows }: ScreenProps & { rows: Answer['rows'] }) => (
  <>
    <Title>Repositories</Title>
    <Panel>
      <Table
        ask={askOf('activity', params)}
        answer={{
          rows,
          columns: columnsOf({
            repo: 'text',
            default_ref: 'text',
            hooked: 'flag',
            deleted: 'flag',
            refs_read: 'time',
          }),
        }}
      />
    </Panel>
  </>
)
