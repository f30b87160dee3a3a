// What the search box finds, in all the repositories that the token covers.
import type { Answer } from '../../../queries/catalog.ts'
import type { Found } from '../../../queries/search.ts'
import { groupBy } from '../../../runtime/group.ts'
import { askOf, useAnswer, useRequest } from '../data/api.ts'
import { changed, linkTo } from '../data/route.ts'
import { List } from '../parts/list.tsx'
import { Loading, Panel, Title } from '../parts/panel.tsx'
import { columnsOf, Table } from '../parts/table.tsx'
import type { ScreenProps } from './common.tsx'

const mostOfKind = 20
const titles = {
  repo: 'Repositories',
  component: 'Components',
  file: 'Files',
  person: 'People',
  release: 'Releases',
  team: 'Teams',
}

export function Search({ params: scope, name: text }: ScreenProps & { name: string }) {
  const params = changed(scope, { repo: undefined })
  const found = useRequest<{ rows: Found[] }>('search', { text, limit: mostOfKind + 1 })
  const commitAsk = askOf('commit', params, { id: text })
  const commit = useAnswer(/^[0-9a-f]{4,64}$/i.test(text) ? commitAsk : undefined)
  const isWholeId = /^([0-9a-f]{40}|[0-9a-f]{64})$/i.test(text)
  return (
    <>
      <Title kind="search">{text}</Title>
      {commit.data && (
        <Panel title="Commits">
          <Table
            ask={commitAsk}
            answer={commit.data}
            show={['repo', 'commit', 'committer_time', 'author', 'subject']}
          />
        </Panel>
      )}
      {isWholeId && commit.error && (
        <List
          title="Files with this content"
          ask={askOf('blob', params, { id: text })}
          show={['repo', 'path', 'commit', 'author', 'pusher', 'present']}
        />
      )}
      <Loading loaded={found}>
        {({ rows }) => (
          <>
            {rows.length === 0 && !isWholeId && !commit.data && !commit.isLoading && (
              <p class="empty">
                No repository, component, file, person, release or team has this in its name.{' '}
                {commit.error?.message}
              </p>
            )}
            {[...groupBy(rows, ({ kind }) => kind)].map(([kind, things]) => (
              <Panel key={kind} title={titles[kind]}>
                <ul class="choices">
                  {things.slice(0, mostOfKind).map(({ repo, name, label }) => (
                    <li key={`${repo} ${name}`}>
                      <a
                        href={
                          kind === 'repo'
                            ? linkTo('', params, { repo: name })
                            : linkTo(kind, params, { repo: repo ?? undefined, name })
                        }
                      >
                        {label || name}
                      </a>{' '}
                      <span class="quiet">{repo ?? (label !== name && name)}</span>
                    </li>
                  ))}
                </ul>
                {things.length > mostOfKind && (
                  <p class="tally">
                    These are the closest {mostOfKind}. Type more of the name to find the others.
                  </p>
                )}
              </Panel>
            ))}
          </>
        )}
      </Loading>
    </>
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
