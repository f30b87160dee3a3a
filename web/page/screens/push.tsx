// One push: the refs that it moved, and the commits that it brought and dropped.
import { questions } from '../../../queries/catalog.ts'
import type { Row } from '../data/api.ts'
import { Panel } from '../parts/panel.tsx'
import { columnsOf, Table } from '../parts/table.tsx'
import { ByComponent, Headline, type RecordProps } from './record.tsx'

export function Push({ ask, answer }: RecordProps) {
  const [row] = answer.rows as [Row]
  const table = (name: 'refs' | 'commits' | 'dropped') => ({
    rows: (row[name] as Row[]).map((inner): Row => ({ ...inner, repo: row.repo })),
    columns: columnsOf(questions.push.columns[name]),
  })
  const [commits, dropped] = [table('commits'), table('dropped')]
  const show = ['commit', 'committer_time', 'author', 'subject', 'components']
  const paths = (row.paths as string[]).map((path) => ({ path, repo: row.repo }))
  return (
    <>
      <Headline
        {...{ ask, answer }}
        labels={{ repo: 'repository', pusher: 'pusher', time: 'pushed' }}
        counts={{
          'commits brought': commits.rows.length,
          ...(dropped.rows.length > 0 && { 'commits dropped': dropped.rows.length }),
          files: paths.length,
        }}
      />
      <div class="columns">
        <Panel title="Refs">
          <Table ask={ask} answer={table('refs')} />
        </Panel>
        <ByComponent
          ask={ask}
          repo={row.repo}
          what="commits"
          names={commits.rows.flatMap(({ components }) => components as string[])}
        />
      </div>
      {dropped.rows.length > 0 && (
        <Panel title="Commits that it dropped">
          <Table ask={ask} answer={dropped} show={show} />
          <p class="notice">
            The old tip had these, and the new one lacks them. Of a deleted ref, they are those that the
            default branch lacks.
          </p>
        </Panel>
      )}
      <Panel title="Commits that it brought">
        {commits.rows.length > 0 ? (
          <Table ask={ask} answer={commits} show={[...show, 'landed_by', 'landed_at']} />
        ) : (
          <p class="empty">None: the repository had them all before.</p>
        )}
      </Panel>
      {paths.length > 0 && (
        <Panel title="Files">
          <Table ask={ask} answer={{ rows: paths, columns: columnsOf({ path: 'text' }) }} />
        </Panel>
      )}
    </>
  )
}
