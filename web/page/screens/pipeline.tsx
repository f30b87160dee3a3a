// Whether events are getting through.
import type { StageRow, Status } from '../../../api/pipeline/stages.ts'
import { useRequest } from '../data/api.ts'
import { clockText } from '../data/times.ts'
import { inPageWords, whole } from '../data/words.ts'
import { Loading, Notices, Panel } from '../parts/panel.tsx'

const hour = 3_600_000

export function Pipeline() {
  const loaded = useRequest<Status>('status', undefined, 3)
  return (
    <Panel title="Pipeline">
      <Loading loaded={loaded}>
        {({ rows, problems = [], notices }) => (
          <>
            <div class="figures">
              {rows
                .filter(({ stage }) => stage !== 'log')
                .map((row) => {
                  const [health, detail] =
                    row.stage === 'archive' ? ofArchive(row, loaded.dataUpdatedAt) : ofWarehouse(row)
                  const isMissing = problems.some(({ state }) => state !== 'pending')
                  const shown = loaded.error
                    ? 'unknown'
                    : health === 'healthy' && isMissing
                      ? 'see below'
                      : health
                  return (
                    <div key={row.stage} class="figure">
                      <span>{row.stage}</span>
                      <strong class={shown === 'healthy' ? 'good' : 'bad'}>{shown}</strong>
                      <span>{detail}</span>
                    </div>
                  )
                })}
            </div>
            {problems.map(({ state, detail, remedy }) => (
              <p key={detail} class={state === 'pending' ? 'quiet' : 'bad'}>
                {inPageWords(`${detail}: ${remedy}`)}
              </p>
            ))}
            <Notices notices={notices} />
          </>
        )}
      </Loading>
    </Panel>
  )
}

const waiting = ({ lag_events, lag_seconds }: StageRow) =>
  `${whole(lag_events)} events wait, the oldest for ${lag_seconds < 120 ? `${Math.round(lag_seconds)} s` : `${Math.round(lag_seconds / 60)} min`}`

function ofWarehouse(row: StageRow): [health: string, detail: string] {
  const detail = row.lag_events > 0 ? waiting(row) : `every event is in, ${whole(row.events_in ?? 0)} so far`
  if (row.dead_letters === null) return ['not answering', detail]
  return [
    row.dead_letters > 0 ? `${row.dead_letters} dead letters` : row.lag_seconds > 60 ? 'behind' : 'healthy',
    detail,
  ]
}

/** A file is sealed when its hour ends. Until then its events are safe in the log, and are not late. */
function ofArchive(row: StageRow, now: number): [health: string, detail: string] {
  if (row.lag_events === 0) return ['healthy', 'every event is in a sealed file']
  const seals = Math.ceil((now - row.lag_seconds * 1000) / hour) * hour
  if (now > seals + 5 * 60_000) return ['behind', waiting(row)]
  return ['healthy', `this hour's file is sealed at ${clockText(seals)}`]
}
