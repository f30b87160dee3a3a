import type { ComponentChildren } from 'preact'
import { csvOf } from '../../queries/csv.ts'
import type { Answer } from '../../queries/catalog.ts'
import type { Loaded, Row } from './api.ts'
import { linkTo } from './route.ts'

const mostRows = 1000

interface TableProps {
  answer: Pick<Answer, 'rows' | 'columns'>
  /** The options that a link to a commit takes along. */
  params: URLSearchParams
  hide?: string[]
}

/** The columns of a table within a row. */
export const columnsOf = (table: Record<string, string>) =>
  Object.entries(table).map(([name, type]) => ({ name, type }))

const isNumber = (type: string) => /^(number|percent)$|Int|Float/.test(type)

export function Table({ answer: { rows, columns }, params, hide = [] }: TableProps) {
  if (rows.length === 0) return <p class="quiet">No rows.</p>
  const isBlank = (name: string) =>
    rows.every((row) => row[name] === null || (row[name] as unknown[]).length === 0)
  const shown = columns.filter(
    ({ name, type }) => !hide.includes(name) && !(/^[a-z]/.test(type) && isBlank(name)),
  )
  return (
    <div class="scroll" tabIndex={0}>
      <table>
        <thead>
          <tr>
            {shown.map(({ name, type }) => (
              <th key={name} class={isNumber(type) ? 'number' : ''}>
                {name.replaceAll('_', ' ')}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, mostRows).map((row, index) => (
            <tr key={index}>
              {shown.map(({ name, type }) => (
                <td key={name} class={isNumber(type) ? 'number' : type}>
                  {cell(row, name, type, params)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > mostRows && (
        <p class="quiet">
          The first {mostRows} of {rows.length} rows. The CSV has all.
        </p>
      )}
    </div>
  )
}

function cell(row: Row, name: string, type: string, params: URLSearchParams): ComponentChildren {
  const value = row[name]
  if (value === null || value === undefined) return ''
  if (typeof value === 'number') {
    return type === 'percent'
      ? `${value.toFixed(1)}%`
      : type === 'number'
        ? value.toLocaleString('en')
        : value
  }
  if (typeof value === 'boolean') return value ? 'yes' : 'no'
  if (typeof value !== 'string') {
    if (type !== 'list') return JSON.stringify(value)
    const items = value as string[]
    const more = items.length > 8 ? ` and ${items.length - 8} more` : ''
    return <span title={more && items.join('\n')}>{items.slice(0, 8).join(', ') + more}</span>
  }
  if (type === 'time')
    return value
      .slice(0, 16)
      .replace(name === 'period' ? /T(00:00)?/ : 'T', (text) => (text === 'T' ? ' ' : ''))
  if (name.endsWith('email'))
    return (
      <span class="email" title={value}>
        {value}
      </span>
    )
  if (name === 'push_id') return <a href={linkTo('push', [], { id: value })}>{value.slice(-8)}</a>
  if (type !== 'commit') return value
  if (/^0+$/.test(value)) return ''
  return (
    <a href={linkTo('commit', params, { id: value, repo: row.repo as string, a: undefined, b: undefined })}>
      {value.slice(0, 8)}
    </a>
  )
}

export function download(name: string, { rows, columns }: Pick<Answer, 'rows' | 'columns'>): void {
  const csv = csvOf(
    rows,
    columns.map(({ name }) => name),
  )
  // The mark tells a spreadsheet that this is UTF-8.
  const href = URL.createObjectURL(new Blob(['\ufeff', csv], { type: 'text/csv' }))
  Object.assign(document.createElement('a'), { href, download: `${name}.csv` }).click()
  setTimeout(() => URL.revokeObjectURL(href), 60_000)
}

interface PanelProps<T> {
  title?: ComponentChildren
  loaded: Loaded<T>
  /** Leaves the answer's notices to another panel. */
  silent?: boolean
  children: (data: T) => ComponentChildren
}

/** An answer with its notices, or why there is none. */
export function Panel<T extends { notices?: string[] }>({
  title,
  loaded: { data, error, loading },
  silent,
  children,
}: PanelProps<T>) {
  return (
    <section aria-busy={loading}>
      {title && <h2>{title}</h2>}
      {!silent && Boolean(data?.notices?.length) && <p class="notice">{data!.notices!.join(' ')}</p>}
      {error ? <p role="alert">{error}</p> : data ? children(data) : loading && <p class="quiet">Loading…</p>}
    </section>
  )
}
