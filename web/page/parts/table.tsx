// A table of any length. Of a long one, only the rows in view are drawn.
import { elementScroll, observeElementOffset, observeElementRect, Virtualizer } from '@tanstack/virtual-core'
import type { ComponentChildren } from 'preact'
import { useLayoutEffect, useReducer, useRef, useState } from 'preact/hooks'
import type { Answer } from '../../../queries/catalog.ts'
import type { Ask, Row } from '../data/api.ts'
import { headingOf } from '../data/words.ts'
import { Cell, Difference } from './cell.tsx'

const mostAtOnce = 200

function useVirtualRows(count: number) {
  const scroller = useRef<HTMLDivElement>(null)
  const [, redraw] = useReducer((times: number) => times + 1, 0)
  const options = {
    count,
    enabled: count > mostAtOnce,
    overscan: 20,
    estimateSize: () => 33,
    getScrollElement: () => scroller.current,
    onChange: () => redraw(undefined),
    ...{ observeElementRect, observeElementOffset, scrollToFn: elementScroll },
  }
  const [virtualizer] = useState(() => new Virtualizer<HTMLDivElement, HTMLTableRowElement>(options))
  virtualizer.setOptions(options)
  useLayoutEffect(() => virtualizer._didMount(), [])
  useLayoutEffect(() => virtualizer._willUpdate())
  if (!options.enabled) return { scroller, indexes: [...Array(count).keys()], above: 0, below: 0 }
  const items = virtualizer.getVirtualItems()
  return {
    scroller,
    indexes: items.map(({ index }) => index),
    above: items[0]?.start ?? 0,
    below: virtualizer.getTotalSize() - (items.at(-1)?.end ?? 0),
    measure: virtualizer.measureElement,
  }
}

export interface GridColumn {
  heading: string
  kind: string
  draw(row: Row): ComponentChildren
}

/** On a phone each row is a card, whose cells carry their headings. */
export function Grid({ label, rows, columns }: { label: string; rows: Row[]; columns: GridColumn[] }) {
  const { scroller, indexes, above, below, measure } = useVirtualRows(rows.length)
  const spacer = (height: number) =>
    height > 0 && <tr aria-hidden="true" class="spacer" style={{ height: `${height}px` }} />
  return (
    <div
      ref={scroller}
      class={measure ? 'scroll long' : 'scroll'}
      tabIndex={0}
      role="group"
      aria-label={label}
    >
      <table aria-rowcount={rows.length + 1}>
        <thead>
          <tr>
            {columns.map(({ heading, kind }, index) => (
              <th key={index} class={kind}>
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {spacer(above)}
          {indexes.map((index) => (
            <tr key={index} data-index={index} aria-rowindex={index + 2} ref={measure}>
              {columns.map(({ heading, kind, draw }, at) => (
                <td key={at} class={kind} data-heading={heading}>
                  {draw(rows[index]!)}
                </td>
              ))}
            </tr>
          ))}
          {spacer(below)}
        </tbody>
      </table>
    </div>
  )
}

export interface TableProps {
  ask: Ask
  answer: Pick<Answer, 'rows' | 'columns'>
  /** The columns to show, in this order. Without it, all are. */
  show?: string[]
  headings?: Record<string, string>
  /** The column whose figures get bars. */
  bars?: string
}

/** The columns of a table within a row. */
export const columnsOf = (table: Record<string, string>) =>
  Object.entries(table).map(([name, type]) => ({ name, type }))

export function Table({ ask, answer: { rows, columns }, show, headings, bars }: TableProps) {
  const isBlank = (name: string) =>
    rows.every((row) => (row[name] ?? '') === '' || (row[name] as unknown[]).length === 0)
  const chosen = show ? show.flatMap((name) => columns.filter((column) => column.name === name)) : columns
  const longest = rows.reduce((most, row) => Math.max(most, Number(row[bars ?? ''] ?? 0)), 0)
  const drawn = chosen
    .filter(({ name }) => name === 'team' || !isBlank(name))
    .map(({ name, type }): GridColumn => ({
      heading: headings?.[name] ?? headingOf(name),
      kind:
        name === bars
          ? 'number bars'
          : type === 'percent'
            ? 'number'
            : name === 'subject'
              ? 'text wide'
              : type,
      draw: (row) => (
        <>
          {name === bars && <meter max={longest || 1} value={Number(row[name])} aria-hidden="true" />}
          <Cell {...{ ask, row, name, type }} />
          {show && <Difference {...{ row, name, type }} />}
        </>
      ),
    }))
  return <Grid label={`the rows of ${ask.name}`} rows={rows} columns={drawn} />
}
