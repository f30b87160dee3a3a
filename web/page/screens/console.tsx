// SQL for admins. A link fills in its SQL, and only the admin runs it.
import { useQuery } from '@tanstack/preact-query'
import { useEffect, useState } from 'preact/hooks'
import type { Answer } from '../../../queries/catalog.ts'
import { request, type Row } from '../data/api.ts'
import { go, linkTo } from '../data/route.ts'
import { rowCount } from '../data/words.ts'
import { Downloads } from '../parts/actions.tsx'
import { Loading, Notices, Title } from '../parts/panel.tsx'
import { Grid } from '../parts/table.tsx'
import { heightOf, useDraft } from '../parts/typed.tsx'
import type { ScreenProps } from './common.tsx'

const example =
  'SELECT repo, count() AS commits\nFROM commits\nWHERE on_default_branch\nGROUP BY repo\nORDER BY commits DESC'
const views =
  'commits, file_changes, commit_components, files, people, ref_updates, refs, git_logs and custom_events'

export function SqlConsole({ params }: ScreenProps) {
  const { props: field, apply } = useDraft(params.get('sql') ?? example, (sql) =>
    go(linkTo('sql', [['sql', sql]]), 'replace'),
  )
  // The URL follows the text, so that a reload keeps it. Nothing but Run runs it.
  useEffect(() => {
    const timer = setTimeout(apply, 500)
    return () => clearTimeout(timer)
  }, [field.value])
  const [ran, setRan] = useState<{ sql: string; time: number } | 'stopped'>()
  // A query that nobody waits for any more is cancelled, and the server then ends it.
  const asked = ran === 'stopped' ? undefined : ran
  const loaded = useQuery({
    queryKey: ['sql', asked],
    enabled: asked !== undefined,
    staleTime: Infinity,
    gcTime: 0,
    refetchOnWindowFocus: false,
    refetchOnReconnect: false,
    queryFn: ({ signal }) => request<Answer>('sql', { sql: asked!.sql }, signal),
  })
  function run(event: Event) {
    event.preventDefault()
    apply()
    if (!loaded.isFetching || asked?.sql !== field.value) setRan({ sql: field.value, time: Date.now() })
  }
  const cell = (name: string) => (row: Row) =>
    typeof row[name] === 'string' ? row[name] : JSON.stringify(row[name])

  return (
    <>
      <Title kind={`over ${views}`}>SQL</Title>
      <section>
        <form onSubmit={run}>
          <label>
            query
            <textarea
              {...field}
              data-draft={undefined}
              class="sql"
              rows={heightOf(field.value, 8)}
              onKeyDown={(event) => event.key === 'Enter' && (event.ctrlKey || event.metaKey) && run(event)}
            />
          </label>
          <div class="actions start">
            <button aria-busy={loaded.isFetching}>Run</button>
            {loaded.isFetching && (
              <button type="button" onClick={() => setRan('stopped')}>
                Stop
              </button>
            )}
            <span class="quiet" role="status">
              {loaded.isFetching ? 'Running…' : ran === 'stopped' ? 'Stopped.' : 'or Ctrl+Enter'}
            </span>
          </div>
        </form>
      </section>
      {asked && !loaded.isFetching && (
        <section>
          {asked.sql !== field.value && (
            <p class="notice">This is from the query as it was last run, and not as it stands now.</p>
          )}
          <Loading loaded={loaded}>
            {({ rows, columns, notices }) => (
              <>
                <Notices notices={notices} />
                <div class="actions">
                  <Downloads name="query" path="sql" body={{ sql: asked.sql }} />
                </div>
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
              </>
            )}
          </Loading>
        </section>
      )}
    </>
  )
}
