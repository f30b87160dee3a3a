// The order of a table's rows. It is in the URL, as `sort=hotspots:-authors`: the table, and a column with "-" for the
// largest first. A screen with several tables has one such value for each that is sorted.
import type { Ask, Row } from './api.ts'
import { type Changes, change, history, useRoute } from './route.ts'

export interface Order {
  column: string
  isDescending: boolean
}

/** A question's rows are one table on every screen, so their order can go along with a link. */
export const tableOf = ({ name, params }: Ask) => [name, ...params.getAll('by')].join('-')

const sorts = () => new URLSearchParams(history.location.search).getAll('sort')
const isOf = (table: string) => (sort: string) => sort.startsWith(`${table}:`)

/** For a link that shows more of a question's rows, in the order that they have now. */
export const orderOf = (ask: Ask): Changes => ({ sort: sorts().filter(isOf(tableOf(ask))) })

/** An order by a column that the table lacks is none. */
export function useOrder(table: string, columns: (string | undefined)[]): Order | undefined {
  useRoute()
  const given = sorts()
    .find(isOf(table))
    ?.slice(table.length + 1)
  const column = given?.replace(/^-/, '')
  return column && columns.includes(column) ? { column, isDescending: column !== given } : undefined
}

export function setOrder(table: string, order: Order | undefined): void {
  const own = order ? [`${table}:${order.isDescending ? '-' : ''}${order.column}`] : []
  change({ sort: [...sorts().filter((sort) => !isOf(table)(sort)), ...own] }, 'replace')
}

/** With it, v1.9 comes before v1.10. */
const collator = new Intl.Collator('en', { numeric: true })

function keyOf(value: unknown): number | string | undefined {
  if (value === null || value === undefined || value === '') return undefined
  if (typeof value === 'number' || typeof value === 'string') return value
  if (typeof value === 'boolean') return Number(value)
  return Array.isArray(value) ? keyOf(value.join()) : JSON.stringify(value)
}

/** Empty cells come last either way, and rows that tie keep their order. */
export function sorted(rows: Row[], { column, isDescending }: Order): Row[] {
  const sign = isDescending ? -1 : 1
  return rows
    .map((row) => ({ row, key: keyOf(row[column]) }))
    .sort(({ key: a }, { key: b }) => {
      if (a === undefined || b === undefined) return Number(a === undefined) - Number(b === undefined)
      return sign * (typeof a === 'number' ? a - Number(b) : collator.compare(a, String(b)))
    })
    .map(({ row }) => row)
}
