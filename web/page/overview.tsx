import { questions } from '../../queries/catalog.ts'
import type { Status } from '../../api/pipeline/stages.ts'
import { useAnswer, useRequest } from './api.ts'
import { Chart, overTime } from './chart.tsx'
import { Field } from './fields.tsx'
import { Panel, Table } from './table.tsx'

const periods = { ...questions.activity.options.by, description: 'what a bar stands for' }

export function Overview({ params, seesAll }: { params: URLSearchParams; seesAll: boolean }) {
  const status = useRequest<Status>(seesAll ? 'status' : undefined, undefined, 3)
  const activity = useAnswer('activity', params, { limit: 105 }, 30)
  const pushes = useAnswer('pushes', params, { limit: 15 }, 2)
  return (
    <>
      <h1>Overview</h1>
      {seesAll && (
        <Panel title="Pipeline" loaded={status}>
          {({ rows }) => <div class="stages">{rows.map(Stage)}</div>}
        </Panel>
      )}
      <Panel title="Activity" loaded={activity} silent>
        {({ rows }) => (
          <>
            <div class="fields">
              <Field name="by" option={periods} params={params} />
            </div>
            <Chart {...overTime(rows, ['commits', rows.some((row) => row.pushes) ? 'pushes' : 'authors'])} />
          </>
        )}
      </Panel>
      <Panel title="Latest pushes" loaded={pushes}>
        {(answer) => <Table {...{ answer, params }} />}
      </Panel>
    </>
  )
}

function Stage({ stage, events_in, lag_events, lag_seconds, dead_letters }: Status['rows'][number]) {
  // An archive file stays open for up to an hour, and the log keeps its events meanwhile.
  const late = lag_seconds > (stage === 'warehouse' ? 60 : 5400)
  const wait = lag_seconds < 120 ? `${Math.round(lag_seconds)} s` : `${Math.round(lag_seconds / 60)} min`
  const unasked = stage === 'warehouse' && dead_letters === null
  const health = dead_letters
    ? `${dead_letters} dead letters`
    : unasked
      ? 'not answering'
      : late
        ? 'behind'
        : 'healthy'
  return (
    <div key={stage}>
      <h3>
        {stage} <span class={health === 'healthy' ? 'good' : 'bad'}>{health}</span>
      </h3>
      <strong>{events_in?.toLocaleString('en')}</strong> events in
      <p class="quiet">
        {lag_events > 0
          ? `${lag_events.toLocaleString('en')} waiting, the oldest for ${wait}`
          : 'none waiting'}
      </p>
    </div>
  )
}

export const Empty = () => (
  <>
    <h1>Nothing is recorded yet</h1>
    <section>
      <p>On the git server, install the hook. It sends the history so far, and then every push.</p>
      <pre>{`export REVTAP_URL=${location.origin} REVTAP_TOKEN=...   # not needed beside the data folder\nrevtap hook install /srv/git`}</pre>
      <p>Or send a history without a hook, from a clone or a URL:</p>
      <pre>revtap backfill path/to/repository</pre>
      <p class="quiet">This page goes on by itself once something arrives.</p>
    </section>
  </>
)
