// One value of a row, as a link wherever it leads somewhere.
import type { ComponentChildren } from 'preact'
import { useState } from 'preact/hooks'
import type { Ask, Row } from '../data/api.ts'
import { unitOf } from '../data/headings.ts'
import { countLink, nameLink } from '../data/links.ts'
import { timeText } from '../data/times.ts'
import { whole } from '../data/words.ts'

export interface CellProps {
  ask: Ask
  row: Row
  name: string
  type: string
}

const linked = (href: string | undefined, text: ComponentChildren) =>
  href ? <a href={href}>{text}</a> : <>{text}</>

const figure = (value: number, type: string) => (type === 'percent' ? `${value.toFixed(1)}%` : whole(value))

export function Cell({ ask, row, name, type }: CellProps) {
  const value = row[name]
  if (value === null || value === undefined)
    return name === 'team' ? <span class="quiet">no team</span> : null
  if (typeof value === 'boolean') return <>{value ? 'yes' : 'no'}</>
  if (typeof value === 'number')
    return linked(value > 0 ? countLink(ask, row, name) : undefined, figure(value, type))
  if (type === 'list') return <Items {...{ ask, row, name, type }} />
  if (typeof value !== 'string')
    return (
      <>
        {Object.entries(value)
          .map(([key, item]) => `${key}: ${String(item)}`)
          .join(', ')}
      </>
    )
  // A period's start is written in the zone already.
  if (type === 'time' && name === 'period')
    return <>{value.slice(0, 16).replace('T', ' ').replace(' 00:00', '')}</>
  if (type === 'time') return <>{timeText(value)}</>
  return <Name {...{ ask, row, name, type, value }} />
}

/** A path that must wrap does so after a slash. */
const breakable = (text: string) =>
  text.split(/(?<=\/)/).flatMap((part, at) => (at > 0 ? [<wbr key={at} />, part] : part))

function Name({ ask, row, name, type, value }: CellProps & { value: string }) {
  const isId = type === 'commit' || /^(parents|replaced_by|push_id)$/.test(name)
  if (isId && /^0+$/.test(value)) return null
  const text = isId ? (
    <code>{name === 'push_id' ? value.slice(-8) : value.slice(0, 8)}</code>
  ) : (
    breakable(value)
  )
  const isGone =
    (row.gone as string[] | undefined)?.includes(value) ??
    (name === ('path' in row ? 'path' : 'component') && (row.living === false || row.files === 0))
  return (
    <>
      {linked(nameLink(ask, row, name, type, value), text)}
      {isGone && <span class="tag">gone</span>}
    </>
  )
}

const fewItems = 6

function Items(props: CellProps) {
  const items = props.row[props.name] as string[]
  const [isOpen, setOpen] = useState(items.length <= fewItems + 1)
  return (
    <>
      {(isOpen ? items : items.slice(0, fewItems)).map((value, index) => (
        <span key={index}>
          {index > 0 && ', '}
          <Name {...props} value={value} />
        </span>
      ))}
      {!isOpen && (
        <button class="plain" onClick={() => setOpen(true)}>
          and {whole(items.length - fewItems)} more
        </button>
      )}
    </>
  )
}

interface DifferenceProps extends Omit<CellProps, 'ask'> {
  ask?: Ask
  /** Otherwise the earlier figure is only in the tooltip. */
  saysBefore?: boolean
}

/** How a figure differs from that of the period before, where the answer has that. */
export function Difference({ ask, row, name, type, saysBefore }: DifferenceProps) {
  const [change, before] = [row[`${name}_change`], row[`${name}_before`]]
  if (typeof change !== 'number') return null
  const size = Math.abs(change)
  const amount =
    type === 'percent' ? `${size.toFixed(1)} points` : `${whole(size)} ${unitOf(name, size, ask)}`
  const earlier = figure(before as number, type)
  return (
    <small class="difference" title={`${earlier} before`}>
      {change === 0 ? 'as before' : `${change > 0 ? '+' : '−'}${amount}`}
      {saysBefore && change !== 0 && <span> from {earlier}</span>}
    </small>
  )
}
