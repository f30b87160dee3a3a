// What the admin screens share: lists with buttons, plain fields, and requests that change something.
import type { ComponentChildren, InputHTMLAttributes } from 'preact'
import { useEffect, useRef } from 'preact/hooks'
import { queryClient, request, type Row } from '../../data/api.ts'
import { headingOf } from '../../data/headings.ts'
import { timeText } from '../../data/times.ts'
import { inPageWords, whole } from '../../data/words.ts'
import { useAction } from '../../parts/button.tsx'
import { Grid, type GridColumn } from '../../parts/grid.tsx'
import { Panel } from '../../parts/panel.tsx'

/** How often a list of something that changes by itself is read again. */
export const everySeconds = 5

/** Ends once the screen shows the outcome. A change that failed on its way may still have been made. */
export const refreshing = <T,>(work: Promise<T>) => work.finally(() => queryClient.invalidateQueries())

export const act = <T = { notices?: string[] },>(method: string, path: string, body?: object) =>
  refreshing(request<T>(path, body, undefined, { method }))

export const pathOf = (folder: string, name: string) => `${folder}/${encodeURIComponent(name)}`

export const linesOf = (text = '') => text.split('\n').flatMap((line) => line.trim() || [])

interface Column<Item> {
  heading?: string
  kind?: 'time' | 'number' | 'flag'
  /** What stands for no value. */
  none?: string
  draw?: (item: Item) => ComponentChildren
}

function plain(value: unknown, { kind, none }: Column<never>) {
  if (value === null || value === undefined || value === '') return none && <span class="quiet">{none}</span>
  if (kind === 'time') return timeText(value as string)
  if (typeof value === 'boolean') return value ? 'yes' : 'no'
  return typeof value === 'number' ? whole(value) : [value as string].flat().join(', ')
}

interface ListingProps<Item> {
  label: string
  items: Item[]
  /** By the field that each shows. */
  columns: { [Field in keyof Item]?: Column<Item> }
  /** Tells the items apart, so that a button that has asked "are you sure?" never comes to stand beside another item. */
  keyOf?: (item: Item) => string
  buttons?: (item: Item) => ComponentChildren
  /** What to say in place of an empty list. */
  none: ComponentChildren
}

export function Listing<Item extends object>({
  label,
  items,
  columns,
  keyOf,
  buttons,
  none,
}: ListingProps<Item>) {
  if (items.length === 0) return <p class="empty">{none}</p>
  const drawn = Object.entries(columns as Record<string, Column<Item>>).map(([name, column]): GridColumn => ({
    name,
    heading: column.heading ?? headingOf(name),
    kind: column.kind ?? 'text',
    draw: (row) => (column.draw ? column.draw(row as Item) : plain(row[name], column)),
  }))
  const actions = buttons
    ? [{ heading: 'actions', kind: 'buttons', draw: (row: Row) => buttons(row as Item) }]
    : []
  return (
    <Grid
      label={label}
      rows={items as Row[]}
      columns={[...drawn, ...actions]}
      keyOf={keyOf && ((row) => keyOf(row as Item))}
    />
  )
}

export const State = ({ is, children }: { is: 'good' | 'bad' | 'quiet'; children: ComponentChildren }) => (
  <span class={is}>{children}</span>
)

type InputProps = { label: string; name: string; wide?: boolean } & InputHTMLAttributes<HTMLInputElement>

export const Input = ({ label, wide, ...input }: InputProps) => (
  <label class={wide ? 'wide' : undefined}>
    {label} <input spellcheck={false} autocomplete="off" {...input} />
  </label>
)

export const Lines = ({
  label,
  ...area
}: {
  label: string
  name: string
  placeholder?: string
  defaultValue?: string
}) => (
  <label>
    {label} <textarea rows={2} spellcheck={false} {...area} />
  </label>
)

export const Flag = ({ label, ...input }: { label: string; name: string; defaultChecked?: boolean }) => (
  <label class="flag">
    <input type="checkbox" value="true" {...input} /> {label}
  </label>
)

interface ChoiceProps {
  label: string
  name: string
  /** The words for each value. */
  choices: Record<string, string>
  chosen?: string
  onChoice?: (value: string) => void
}

export const Choice = ({ label, name, choices, chosen, onChoice }: ChoiceProps) => (
  <label>
    {label}
    <select name={name} onChange={(event) => onChoice?.(event.currentTarget.value)}>
      {Object.entries(choices).map(([value, words]) => (
        <option key={value} value={value} {...{ defaultSelected: value === chosen }}>
          {words}
        </option>
      ))}
    </select>
  </label>
)

/** A field that hands over a chosen file, and says if that fails. The same file can be chosen again once it is mended. */
export function Upload({ label, onFile }: { label: string; onFile: (file: File) => Promise<unknown> }) {
  const { start, error, isWorking } = useAction(async (input: HTMLInputElement) => {
    const [file] = input.files!
    if (file) await onFile(file).finally(() => (input.value = ''))
  })
  return (
    <>
      <label class="wide" aria-busy={isWorking}>
        {label}
        <input type="file" onChange={({ currentTarget }) => void start(currentTarget)} />
      </label>
      {error && <p role="alert">{inPageWords(error.message)}</p>}
    </>
  )
}

/** A panel that a button elsewhere has opened. It takes the focus, which also scrolls to it. */
export function Editor({
  title,
  onClose,
  children,
}: {
  title: string
  onClose: () => void
  children: ComponentChildren
}) {
  const box = useRef<HTMLDivElement>(null)
  useEffect(() => box.current!.focus(), [])
  return (
    <div ref={box} class="editor" tabIndex={-1}>
      <Panel title={title} more={<button onClick={onClose}>Close</button>}>
        {children}
      </Panel>
    </div>
  )
}
