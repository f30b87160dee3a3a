import type { Answer } from '../../queries/catalog.ts'
import type { Row } from './api.ts'
import { Table } from './table.tsx'

const columnsOf = (types: Record<string, string>) =>
  Object.entries(types).map(([name, type]) => ({ name, type }))
const changeColumns = columnsOf({
  status: 'text',
  path: 'text',
  renamed_from: 'text',
  lines_added: 'number',
  lines_deleted: 'number',
})
const eventColumns = columnsOf({
  timestamp: 'time',
  app: 'text',
  event_type: 'text',
  id: 'text',
  dimensions: 'map',
  measures: 'map',
})
const holders = ['repo', 'on_default_branch', 'pusher', 'pushed_at', 'pushed_refs']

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
