// Rows and columns of any number, which a click on a heading sorts.
import type { ComponentChildren } from 'preact'
import { useId, useMemo, useRef } from 'preact/hooks'
import type { Row } from '../data/api.ts'
import { type Order, setOrder, sorted, useOrder } from '../data/order.ts'
import { useFit, useRowKeys, useVirtualRows } from './grid-hooks.ts'

export interface GridColumn {
  /** The field of a row by which this column sorts. Without one, it does not. */
  name?: string
  heading: string
  /** What the heading is too short to say. */
  meaning?: string
  kind: string
  draw(row: Row): ComponentChildren
}

interface GridProps {
  label: string
  /** What the URL calls the table, where that is not its label. */
  id?: string
  rows: Row[]
  columns: GridColumn[]
  /** Shows only the first rows, after they are sorted. */
  first?: number
  /** There are more rows than these, so to sort these would mislead. */
  isPart?: boolean
  /** For rows whose cells have a state of their own, which must move with them. */
  keyOf?: (row: Row) => string
}

/** A first click puts the largest figure or the latest time first, a second turns that round, and a third undoes it. */
function nextOrder({ name, kind }: GridColumn, order?: Order): Order | undefined {
  const isDescending = /^(number|time|flag)/.test(kind)
  if (order?.column !== name) return { column: name!, isDescending }
  return order!.isDescending === isDescending ? { column: name!, isDescending: !isDescending } : undefined
}

export function Grid({ label, id = label, rows: given, columns, first, isPart, keyOf }: GridProps) {
  const wanted = useOrder(
    id,
    columns.map(({ name }) => name),
  )
  const order = isPart ? undefined : wanted
  const rows = useMemo(
    () => (order ? sorted(given, order) : given).slice(0, first),
    [given, order?.column, order?.isDescending, first],
  )
  const [box, hint] = [useRef<HTMLDivElement>(null), useId()]
  const { indexes, above, below, measure, scrollTo } = useVirtualRows(box, rows.length)
  const keys = useRowKeys(box, rows.length, scrollTo)
  useFit(box, columns.map(({ heading }) => heading).join())

  const spacer = (height: number) =>
    height > 0 && <tr aria-hidden="true" class="spacer" style={{ height: `${height}px` }} />
  const direction = order?.isDescending ? 'descending' : 'ascending'
  return (
    <div class="grid">
      <div
        ref={box}
        class={measure ? 'scroll long' : 'scroll'}
        tabIndex={0}
        role="group"
        aria-label={label}
        aria-describedby={hint}
        {...keys}
      >
        <table aria-rowcount={rows.length + 1}>
          <thead>
            <tr data-index={-1}>
              {columns.map((column, index) => (
                <th
                  key={index}
                  class={column.kind}
                  title={column.meaning}
                  aria-sort={order && order.column === column.name ? direction : undefined}
                >
                  {column.name && (given.length > 1 || isPart) ? (
                    <button onClick={() => setOrder(id, nextOrder(column, wanted))}>{column.heading}</button>
                  ) : (
                    column.heading
                  )}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {spacer(above)}
            {indexes.map((index) => (
              <tr
                key={keyOf?.(rows[index]!) ?? index}
                data-index={index}
                aria-rowindex={index + 2}
                ref={measure}
              >
                {columns.map(({ name, heading, kind, draw }, at) => (
                  <td key={at} class={kind} data-column={name} data-heading={heading}>
                    {draw(rows[index]!)}
                  </td>
                ))}
              </tr>
            ))}
            {spacer(below)}
          </tbody>
        </table>
      </div>
      <small id={hint} class="keys">
        ↑ and ↓ move between the rows and up to the headings, which sort
      </small>
    </div>
  )
}
