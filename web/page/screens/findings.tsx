// What deserves attention, as sentences that each lead to their evidence, and the report that has them all.
import { lastFullQuarter } from '../../../queries/time.ts'
import { type Ask, askOf, bodyOf, cutOff, type Row, send, useRows } from '../data/api.ts'
import { commandLink, viewLink } from '../data/links.ts'
import { changed, linkTo, zoneOf } from '../data/route.ts'
import { dayText } from '../data/times.ts'
import { save } from '../parts/actions.tsx'
import { ActionButton } from '../parts/button.tsx'
import { Tally } from '../parts/list.tsx'
import { Loading, Notices, Panel } from '../parts/panel.tsx'
import { hasPeriod, isOfOne, type ScreenProps } from './common.tsx'

const shown = 5

async function saveReport({ params }: Ask): Promise<void> {
  const response = await send('report', bodyOf(changed(params, { limit: undefined })))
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

/** A history that has gone quiet has no findings in the last full quarter, but may have some where it ends. */
const LastBusyQuarter = ({ params }: ScreenProps) => (
  <Loading loaded={useRows(askOf('commits', params, { limit: 1 }))}>
    {({ rows: [newest] }) => {
      const time = newest?.committer_time as string | undefined
      if (!time || new Date(time) >= lastFullQuarter(new Date(), zoneOf(params)).since) return null
      const [year, month] = dayText(time).split('-')
      const period = `${year}-Q${Math.ceil(Number(month) / 3)}`
      return (
        <p class="empty">
          <a href={linkTo('', params, { period })}>See {period}, the last quarter with commits</a>
        </p>
      )
    }}
  </Loading>
)

const isVerdict = (notice: string) => notice.startsWith('Nothing to report')

export function Findings({ params }: ScreenProps) {
  const ask = askOf('findings', params, { limit: 0 })
  const more = (
    <div class="actions">
      <ActionButton key={ask.params.toString()} run={() => saveReport(ask)}>
        Download the report
      </ActionButton>
      <a href={viewLink(ask, { limit: undefined })}>All options</a>
    </div>
  )
  return (
    <Panel title="Findings" more={more}>
      <Loading loaded={useRows(ask)}>
        {(answer) => (
          <>
            {answer.rows.length > 0 ? (
              <ol class="findings">
                {answer.rows.slice(0, shown).map((row, index) => (
                  <Finding key={index} {...{ row, params }} />
                ))}
              </ol>
            ) : (
              <>
                <p class="empty">{answer.notices.find(isVerdict)}</p>
                {!hasPeriod(params) && <LastBusyQuarter params={params} />}
              </>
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
