// What deserves attention, as sentences that each lead to their evidence, and the report that has them all.
import { lastFullQuarter } from '../../../queries/time.ts'
import { type Ask, askOf, bodyOf, cutOff, type Row, send, useAnswer, useRows } from '../data/api.ts'
import { commandLink, viewLink } from '../data/links.ts'
import { linkTo, zoneOf } from '../data/route.ts'
import { dayText } from '../data/times.ts'
import { save } from '../parts/actions.tsx'
import { ActionButton } from '../parts/button.tsx'
import { Tally } from '../parts/list.tsx'
import { Loading, Notices, Panel } from '../parts/panel.tsx'
import { isOfOne, type ScreenProps } from './common.tsx'

const shown = 5

interface FindingsProps extends ScreenProps {
  /** What the report is of, where the panel is about only a part of that. */
  scope?: URLSearchParams
}

async function saveReport({ params }: Ask): Promise<void> {
  const response = await send('report', bodyOf(params))
  const [, name = 'revtap-report.html'] =
    /filename="(.+?)"/.exec(response.headers.get('content-disposition') ?? '') ?? []
  save(name, await response.blob().catch(cutOff))
}

const Finding = ({ row, params }: ScreenProps & { row: Row }) => (
  <li>
    <span class="tag">{(row.kind as string).replaceAll('-', ' ')}</span>
    <p>
      {!isOfOne(params) && (
        <>
          <a href={linkTo('', params, { repo: row.repo as string })}>{row.repo as string}</a>:{' '}
        </>
      )}
      {row.finding as string} <a href={commandLink(row.evidence as string)}>See the evidence</a>
    </p>
  </li>
)

/**
 * The period, where the bar has none, is the last full quarter. If that has nothing to report since the history or the
 * range ends before it, this names the quarter in which it does end.
 */
function useLastQuarter(params: URLSearchParams) {
  const usual = useRows(askOf('findings', params, { limit: 0 }))
  const isBlank =
    usual.data?.rows.length === 0 && !['since', 'until', 'period'].some((key) => params.has(key))
  const newest = useAnswer(isBlank ? askOf('commits', params, { limit: 1 }) : undefined)
  if (!isBlank || newest.error) return {}
  if (!newest.data) return { waitsFor: newest }
  const time = newest.data.rows[0]?.committer_time as string | undefined
  if (!time || new Date(time) >= lastFullQuarter(new Date(), zoneOf(params)).since) return {}
  const [year, month] = dayText(time).split('-')
  return { period: `${year}-Q${Math.ceil(Number(month) / 3)}` }
}

const isVerdict = (notice: string) => notice.startsWith('Nothing to report')

export function Findings({ params, scope = params }: FindingsProps) {
  const { period, waitsFor } = useLastQuarter(params)
  const ask = askOf('findings', params, { limit: 0, ...(period && { period }) })
  const loaded = useRows(ask)
  const more = (
    <div class="actions">
      <ActionButton
        key={scope.toString()}
        run={() => saveReport(askOf('findings', scope, period ? { period } : {}))}
      >
        Download the report
      </ActionButton>
      <a href={viewLink(ask, { limit: undefined })}>All options</a>
    </div>
  )
  return (
    <Panel title={period ? `Findings of ${period}, the last quarter with commits` : 'Findings'} more={more}>
      <Loading loaded={waitsFor ?? loaded}>
        {(answer) => (
          <>
            {answer.rows.length > 0 ? (
              <ol class="findings">
                {answer.rows.slice(0, shown).map((row, index) => (
                  <Finding key={index} {...{ row, params }} />
                ))}
              </ol>
            ) : (
              <p class="empty">{answer.notices.find(isVerdict)}</p>
            )}
            {answer.rows.length > shown && <Tally {...{ ask, answer, shown }} />}
            <Notices
              notices={answer.notices.filter((text) => !isVerdict(text) && !text.startsWith('Components:'))}
            />
          </>
        )}
      </Loading>
    </Panel>
  )
}
