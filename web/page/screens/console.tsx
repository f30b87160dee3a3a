// SQL for admins. A link fills in its SQL, and only the admin runs it.
import { useQuery } from '@tanstack/preact-query'
import { useRef, useState } from 'preact/hooks'
import type { Answer } from '../../../queries/catalog.ts'
import { request, type Row } from '../data/api.ts'
import { change } from '../data/route.ts'
import { rowCount } from '../data/words.ts'
import { Downloads } from '../parts/actions.tsx'
import { Typed } from '../parts/fields.tsx'
import { Loading, Notices, Title } from '../parts/panel.tsx'
import { Grid } from '../parts/table.tsx'
import type { ScreenProps } from './common.tsx'

const example =
  'SELECT repo, count() AS commits\nFROM commits\nWHERE on_default_branch\nGROUP BY repo\nORDER BY commits DESC'
const views =
  'commits, file_changes, commit_components, files, people, ref_updates, refs, git_logs and custom_events'

export function SqlConsole({ params }: ScreenProps) {
  const sql = params.get('sql') ?? example
  const form = useRef<HTMLFormElement>(null)
  const [ran, setRan] = useState<{ sql: string; time: number; isStopped?: true }>()
  const asked = ran?.sql === sql ? ran : undefined
  // A query that nobody waits for any more is cancelled, and the server then ends it.
  const isWanted = asked !== undefined && !asked.isStopped
  const loaded = useQuery({
    queryKey: ['sql', isWanted && asked],
    enabled: isWanted,
    staleTime: Infinity,
    gcTime: 0,
    queryFn: ({ signal }) => request<Answer>('sql', { sql }, signal),
  })
  function run(event: Event) {
    event.preventDefault()
    const { value } = form.current!.querySelector('textarea')!
    change({ sql: value }, 'replace')
    setRan({ sql: value, time: Date.now() })
  }
  const cell = (name: string) => (row: Row) =>
    typeof row[name] === 'string' ? row[name] : JSON.stringify(row[name])

  return (
    <>
      <Title kind={`over ${views}`}>SQL</Title>
      <section>
        <form ref={form} onSubmit={run}>
          <label>
            query
            <Typed
              class="sql"
              rows={8}
              value={sql}
              onValue={(text, how) => change({ sql: text || ' ' }, how)}
              onKeyDown={(event) => event.key === 'Enter' && (event.ctrlKey || event.metaKey) && run(event)}
            />
          </label>
          <div class="actions start">
            <button>Run</button>
            {loaded.isFetching && (
              <button type="button" onClick={() => setRan({ ...asked!, isStopped: true })}>
                Stop
              </button>
            )}
            <span class="quiet" role="status">
              {loaded.isFetching ? 'Running…' : asked?.isStopped ? 'Stopped.' : 'or Ctrl+Enter'}
            </span>
          </div>
        </form>
      </section>
      {isWanted && !loaded.isFetching && (
        <section>
          <Loading loaded={loaded}>
            {({ rows, columns, notices }) => (
              <>
                <Notices notices={notices} />
                <p class="tally">{rowCount(rows.length)}</p>
                <Grid
                  label="the result"
                  rows={rows}
                  columns={columns.map(({ name, type }) => ({
                    heading: name,
                    kind: /^(Nullable\()?(U?Int|Float)/.test(type) ? 'number' : 'text',
                    draw: cell(name),
                  }))}
                />
                <div class="actions">
                  <Downloads name="query" path="sql" body={{ sql }} />
                </div>
              </>
            )}
          </Loading>
        </section>
      )}
    </>
  )
}
