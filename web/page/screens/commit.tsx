// One commit, in each repository that holds it.
import { questions } from '../../../queries/catalog.ts'
import type { Row } from '../data/api.ts'
import { Copyable } from '../parts/copyable.tsx'
import { Panel } from '../parts/panel.tsx'
import { columnsOf, Table } from '../parts/table.tsx'
import { ByComponent, Headline, type RecordProps } from './record.tsx'

const labels = { author: 'author', committer_time: 'committed', parents: 'parents', release: 'first release' }

const statuses: Record<string, string> = { A: 'added', M: 'modified', D: 'deleted', T: 'changed type' }

const holders = [
  ...['repo', 'on_default_branch', 'releases', 'pusher', 'pushed_at', 'push_id', 'pushed_refs'],
  ...['landed_by', 'landed_at', 'replaced_by'],
]

interface InnerProps extends RecordProps {
  title: string
  column: 'copies' | 'replaces' | 'deployments'
  headings?: Record<string, string>
  /** Without it, a table with no rows has no panel. */
  empty?: string
}

/** A table that each repository's row has one of. */
function InEach({ ask, answer, title, column, headings, empty }: InnerProps) {
  const rows = answer.rows.flatMap((row) =>
    (row[column] as Row[]).map((inner): Row => ({ repo: row.repo, ...inner })),
  )
  const columns = columnsOf({
    ...(answer.rows.length > 1 && { repo: 'text' }),
    ...questions.commit.columns[column],
  })
  if (rows.length === 0 && !empty) return null
  return (
    <Panel title={title}>
      {rows.length > 0 ? (
        <Table {...{ ask, headings }} answer={{ rows, columns }} />
      ) : (
        <p class="empty">{empty}</p>
      )}
    </Panel>
  )
}

export function Commit(record: RecordProps) {
  const { ask, answer } = record
  const [row] = answer.rows as [Row]
  const { changes: changeTable, events: eventTable } = questions.commit.columns
  const changes = (row.changes as Row[]).map((change): Row => ({
    ...change,
    status: statuses[change.status as string] ?? change.status,
    repo: row.repo,
  }))
  const events = new Map(
    answer.rows.flatMap(({ events }) => events as Row[]).map((event) => [JSON.stringify(event), event]),
  )
  return (
    <>
      <Headline {...record} labels={labels} counts={{ files: changes.length }}>
        <Copyable text={row.commit as string} />
      </Headline>
      <div class="columns">
        <Panel title="Message">
          <pre>{row.message as string}</pre>
        </Panel>
        <ByComponent
          ask={ask}
          repo={row.repo}
          what="files"
          names={changes.flatMap(({ component }) => (component as string | null) ?? [])}
        />
      </div>
      <Panel title="Held by">
        <Table {...record} show={holders} />
      </Panel>
      <InEach
        {...record}
        title="Deployments"
        column="deployments"
        headings={{
          deployed_at: 'first deployed',
          commit: 'as part of',
          lead_hours: 'hours after it was written',
        }}
        empty="No deployment that has it was reported."
      />
      <InEach {...record} title="Copies of it" column="copies" />
      <InEach {...record} title="Commits that it replaced" column="replaces" headings={{ how: 'by a' }} />
      {changes.length > 0 && (
        <Panel title="Files">
          <Table ask={ask} answer={{ rows: changes, columns: columnsOf(changeTable) }} />
        </Panel>
      )}
      {events.size > 0 && (
        <Panel title="Events that name it">
          <Table ask={ask} answer={{ rows: [...events.values()], columns: columnsOf(eventTable) }} />
        </Panel>
      )}
    </>
  )
}
