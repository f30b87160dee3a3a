// A question's rows as a table.
//
// Invariant: a sorted table shows the first of all the rows by that column, and never the rows at hand in a new order.
//
// Example: the 10 most changed files, sorted by authors, become the 10 files that have the most authors. So all the rows
// are fetched first. Until they are there, or if they are too many, the table keeps its order and says so.
import { useMemo } from 'preact/hooks'
import type { Answer } from '../../../queries/catalog.ts'
import { type Ask, bodyOf, type Row, saysMoreRows, useRequest } from '../data/api.ts'
import { headingOf, meaningOf } from '../data/headings.ts'
import { tableOf, useOrder } from '../data/order.ts'
import { changed, uncompared } from '../data/route.ts'
import { whole } from '../data/words.ts'
import { Cell, Difference } from './cell.tsx'
import { Grid, type GridColumn } from './grid.tsx'

export { Grid }

/** A browser holds this many rows with ease. A download has any number. */
export const mostShown = 100_000

export interface TableProps {
  ask: Ask
  /** All that the server gave. To show less of it, give `first`. */
  answer: Pick<Answer, 'rows' | 'columns'> & Partial<Answer>
  /** The columns to show, in this order. Without it, all are. */
  show?: string[]
  headings?: Record<string, string>
  /** The column whose figures get bars. */
  bars?: string
  /** Shows only the first rows. */
  first?: number
  /** Changes each row before it is shown, as to add what another question says about it. */
  adorn?: (row: Row) => Row
}

/** The columns of a table within a row. */
export const columnsOf = (table: Record<string, string>) =>
  Object.entries(table).map(([name, type]) => ({ name, type }))

/** Fetches all the rows of a cut answer if they are wanted. */
function useAllRows(ask: Ask, isWanted: boolean) {
  const path = `queries/${ask.name}`
  const unlimited = changed(uncompared(ask.params), { limit: undefined, 'count-commits': undefined })
  const total = useRequest<{ count: number }>(isWanted ? path : undefined, {
    ...bodyOf(unlimited),
    format: 'count',
  })
  const isTooMany = (total.data?.count ?? 0) > mostShown
  const isAsked = total.data !== undefined && !isTooMany
  const all = useRequest<Answer>(
    isAsked ? path : undefined,
    bodyOf(changed(ask.params, { limit: 0, brief: 'true' })),
  )
  const fault = isTooMany
    ? `The page sorts up to ${whole(mostShown)} rows. Choose fewer, or download them all.`
    : (total.error ?? all.error)?.message
  return { rows: fault ? undefined : all.data?.rows, fault }
}

/** What --compare adds to a figure stands in that figure's cell, and a name such as `successor` links to its email. */
function isInAnotherCell(name: string, { columns }: TableProps['answer']): boolean {
  const has = (name: string) => columns.some((column) => column.name === name)
  const [, base = '', part] = /^(.+)_(before|change|email)$/.exec(name) ?? []
  return has(base) && (part === 'email' ? base !== 'author' : has(`${base}_change`))
}

export function Table({ ask, answer, show, headings, bars, first, adorn }: TableProps) {
  const chosen = show
    ? show.flatMap((name) => answer.columns.filter((column) => column.name === name))
    : answer.columns.filter(({ name }) => !isInAnotherCell(name, answer))
  const id = tableOf(ask)
  const order = useOrder(
    id,
    chosen.map(({ name }) => name),
  )
  const isCut = answer.notices?.some(saysMoreRows) ?? false
  const all = useAllRows(ask, isCut && order !== undefined)
  const given = all.rows ?? answer.rows
  const rows = useMemo(() => (adorn ? given.map(adorn) : given), [given, adorn])
  const shown = first ?? answer.rows.length

  // Any of the rows may come into view once they are sorted.
  const visible = order ? rows : rows.slice(0, shown)
  const isBlank = (name: string) =>
    visible.every((row) => (row[name] ?? '') === '' || (row[name] as unknown[]).length === 0)
  const longest = visible.reduce((most, row) => Math.max(most, Number(row[bars ?? ''] ?? 0)), 0)
  const columns = chosen
    .filter(({ name }) => name === 'team' || name === order?.column || !isBlank(name))
    .map(({ name, type }): GridColumn => ({
      name,
      heading: headings?.[name] ?? headingOf(name, ask),
      meaning: headings?.[name] ? undefined : meaningOf(name, ask),
      kind:
        name === bars
          ? 'number bars'
          : name === 'subject'
            ? 'text wide'
            : type === 'percent'
              ? 'number'
              : type,
      draw: (row) => (
        <>
          {name === bars && <meter max={longest || 1} value={Number(row[name])} aria-hidden="true" />}
          <Cell {...{ ask, row, name, type }} />
          <Difference {...{ ask, row, name, type }} saysBefore={!show} />
        </>
      ),
    }))
  const isPart = isCut && !all.rows
  return (
    <>
      {order && isPart && (
        <p class="notice" role="status" aria-busy={!all.fault}>
          {all.fault ? `These rows are not sorted. ${all.fault}` : 'Fetching all the rows, to sort them…'}
        </p>
      )}
      <Grid label={`the rows of ${ask.name}`} {...{ id, rows, columns, isPart }} first={shown} />
    </>
  )
}
