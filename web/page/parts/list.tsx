// A question's rows as a list. A list that is cut says how many rows there are in all.
import type { ComponentChildren } from 'preact'
import type { Answer } from '../../../queries/catalog.ts'
import { type Ask, bodyOf, saysMoreRows, useAnswer, useRequest, useRows } from '../data/api.ts'
import { viewLink } from '../data/links.ts'
import { orderOf } from '../data/order.ts'
import { changed, uncompared } from '../data/route.ts'
import { boundText } from '../data/times.ts'
import { labelOf, rowCount, whole } from '../data/words.ts'
import { Loading, Notices, Panel } from './panel.tsx'
import { mostShown, Table, type TableProps } from './table.tsx'

const isCut = ({ notices }: Answer) => notices.some(saysMoreRows)

interface TallyProps {
  ask: Ask
  answer: Answer
  shown?: number
  /** How often to count again. */
}

/** "50 of 334", with the way to all of them. */
export function Tally({ ask, answer, shown = answer.rows.length }: TallyProps) {
  const unlimited = bodyOf(changed(uncompared(ask.params), { limit: undefined, 'count-commits': undefined }))
  const path = isCut(answer) ? `queries/${ask.name}` : undefined
  const { data, error } = useRequest<{ count: number }>(path, { ...unlimited, format: 'count' })
  const total = path ? data?.count : answer.rows.length
  if (total === shown) return <p class="tally">{rowCount(shown)}</p>
  const isHuge = !total || total > mostShown
  return (
    <p class="tally" aria-busy={!total && !error}>
      {whole(shown)} of {total ? whole(total) : error ? 'more' : '…'}{' '}
      {shown < mostShown && (
        <a href={viewLink(ask, { limit: isHuge ? mostShown : 0, ...orderOf(ask) })}>
          {total && isHuge ? `Show the first ${whole(mostShown)}` : 'Show all'}
        </a>
      )}
    </p>
  )
}

const narrowing =
  /^(since|until|period|(un)?assisted|rev|release|tags|author|team(less)?|undated|exclude-.*|path|in|between|grep|ref|pusher|m(in|ax)-.*|within|cross-team)$/

/** Says why there are no rows: by what the server says, and by the filters that are on. */
export function NoRows({ ask, answer }: { ask: Ask; answer: Answer }) {
  const filters = [...new Set(ask.params.keys())].filter((key) => narrowing.test(key))
  const valueOf = (key: string) =>
    key === 'since' || key === 'until' ? boundText(ask.params, key) : ask.params.getAll(key).join(', ')
  const named = filters.map((key) => `“${labelOf(key)}” ${valueOf(key).slice(0, 80)}`)
  return (
    <>
      <p class="empty">
        {named.length > 0
          ? `Nothing matches ${named.join(' and ')}.`
          : 'There is nothing of this kind in what is recorded.'}
      </p>
      <Notices notices={answer.notices} />
    </>
  )
}

interface ListProps extends Omit<TableProps, 'answer'> {
  title: ComponentChildren
  action?: ComponentChildren
  /** What the rows are, where the title cannot say it all. */
  about?: string
  /** What it means that there are no rows, where that is an answer in itself. */
  empty?: string
  /** Chooses the notices to show below the rows. */
  says?: RegExp
}

export function List({ title, action, about, empty, says, ...table }: ListProps) {
  const { ask, first } = table
  const more = (
    <div class="actions">
      {action}
      <a href={viewLink(ask, { limit: undefined, ...orderOf(ask) })}>All options</a>
    </div>
  )
  return (
    <Panel title={title} more={more}>
      <Loading loaded={(says ? useAnswer : useRows)(ask)}>
        {(answer) =>
          answer.rows.length > 0 ? (
            <>
              <Table {...table} answer={answer} />
              <Tally {...{ ask, answer }} shown={Math.min(answer.rows.length, first ?? Infinity)} />
              <Notices notices={[about ?? [], answer.notices.filter((text) => says?.test(text))].flat()} />
            </>
          ) : empty ? (
            <p class="empty">{empty}</p>
          ) : (
            <NoRows {...{ ask, answer }} />
          )
        }
      </Loading>
    </Panel>
  )
}
