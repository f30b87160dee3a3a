import { useState } from 'preact/hooks'
import type { Answer } from '../../queries/catalog.ts'
import { useRequest } from './api.ts'
import { change } from './route.ts'
import { download, Panel, Table } from './table.tsx'

const example =
  'SELECT repo, count() AS commits\nFROM commits\nWHERE on_default_branch\nGROUP BY repo\nORDER BY commits DESC'

/** A link fills in its SQL, and only the admin runs it. */
export function SqlConsole({ params }: { params: URLSearchParams }) {
  const [sql, setSql] = useState(params.get('sql') ?? example)
  const [asked, setAsked] = useState<{ sql: string; run: number }>()
  const loaded = useRequest<Answer>(asked && 'sql', { sql: asked?.sql }, undefined, asked?.run)
  function run() {
    change({ sql }, { typed: true })
    setAsked({ sql, run: (asked?.run ?? 0) + 1 })
  }
  return (
    <>
      <h1>
        SQL{' '}
        <span class="quiet">
          over commits, file_changes, commit_components, files, people, ref_updates, refs, git_logs and
          custom_events
        </span>
      </h1>
      <section>
        <textarea
          class="sql"
          aria-label="query"
          rows={8}
          spellcheck={false}
          value={sql}
          onInput={(event) => setSql(event.currentTarget.value)}
          onKeyDown={({ key, ctrlKey, metaKey }) => key === 'Enter' && (ctrlKey || metaKey) && run()}
        />
        <button onClick={run}>Run</button> <span class="quiet">or Ctrl+Enter</span>
      </section>
      {asked && (
        <Panel loaded={loaded}>
          {(answer) => (
            <>
              <button class="download" onClick={() => download('query', answer)}>
                Download all as CSV
              </button>
              <Table {...{ answer, params }} />
            </>
          )}
        </Panel>
      )}
    </>
  )
}
