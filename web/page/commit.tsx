import { type Answer, questions } from '../../queries/catalog.ts'
import type { Row } from './api.ts'
import { columnsOf, Table } from './table.tsx'

const { changes: changeTable, events: eventTable } = questions.commit.columns
const changeColumns = columnsOf(changeTable).filter(({ name }) => name !== 'component')
const eventColumns = columnsOf(eventTable)
const holders = [
  'repo',
  'on_default_branch',
  'pusher',
  'pushed_at',
  'push_id',
  'pushed_refs',
  'release',
  'landed_by',
  'landed_at',
]

/** One commit: its files by component, and each repository that holds it. */
export function Commit({ answer: { rows, columns }, params }: { answer: Answer; params: URLSearchParams }) {
  const [commit] = rows
  if (!commit) return <p class="quiet">No rows.</p>
  const only = (names: string[]) => columns.filter(({ name }) => names.includes(name))
  const changes = commit.changes as Row[]
  const events = [
    ...new Map(
      rows.flatMap((row) => row.events as Row[]).map((event) => [JSON.stringify(event), event]),
    ).values(),
  ]
  return (
    <>
      <pre>{commit.message as string}</pre>
      <Table
        answer={{ rows: [commit], columns: only(['commit', 'author', 'author_email', 'committer_time']) }}
        params={params}
      />
      <h2>Held by</h2>
      <Table answer={{ rows, columns: only(holders) }} params={params} />
      {[...(commit.components as string[]), null].map((component) => {
        const files = changes.filter((change) => change.component === component)
        return (
          files.length > 0 && (
            <div key={component} class="files">
              <h2>{component ?? 'In no component'}</h2>
              <Table answer={{ rows: files, columns: changeColumns }} params={params} />
            </div>
          )
        )
      })}
      {events.length > 0 && (
        <>
          <h2>Events that name it</h2>
          <Table answer={{ rows: events, columns: eventColumns }} params={params} />
        </>
      )}
    </>
  )
}
