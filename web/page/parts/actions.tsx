// What can be done with a question: download its rows, and for an admin, watch it.
import { useState } from 'preact/hooks'
import type { Answer } from '../../../queries/catalog.ts'
import { csvOf } from '../../../queries/csv.ts'
import { parquetEnding } from '../../../runtime/text/ending.ts'
import { unwatchedOptions, watchedQuestions, watchFormats } from '../../../watches/kinds.ts'
import { type Ask, bodyOf, cutOff, request, type Row, send, takes } from '../data/api.ts'
import { viewLink } from '../data/links.ts'
import { changed, cleared, linkTo, only } from '../data/route.ts'
import { requestWatch } from '../data/secrets.ts'
import { useSelf } from '../data/session.ts'
import { labelOf } from '../data/words.ts'
import { ActionButton, ActionForm } from './button.tsx'

export function save(name: string, content: Blob): void {
  const href = URL.createObjectURL(content)
  Object.assign(document.createElement('a'), { href, download: name }).click()
  setTimeout(() => URL.revokeObjectURL(href), 60_000)
}

/** The byte order mark tells a spreadsheet that this is UTF-8. */
export const saveCsv = (name: string, rows: Row[], columns: string[]) =>
  save(`${name}.csv`, new Blob(['\ufeff', csvOf(rows, columns)], { type: 'text/csv' }))

/** Give it a `key` that changes with the request, so that an error from an earlier request is cleared. */
export function Downloads({ name, path, body }: { name: string; path: string; body: object }) {
  async function asCsv() {
    const { rows, columns } = await request<Answer>(path, body)
    const names = columns.map((column) => column.name)
    saveCsv(name, rows, names)
  }
  async function asParquet() {
    const parquet = await (await send(path, { ...body, format: 'parquet' })).blob().catch(cutOff)
    if ((await parquet.slice(-parquetEnding.length).text()) !== parquetEnding) cutOff()
    save(`${name}.parquet`, parquet)
  }
  return (
    <>
      <ActionButton run={asCsv}>Download all as CSV</ActionButton>
      <ActionButton run={asParquet}>as Parquet</ActionButton>
    </>
  )
}

/** A watch cannot take these, and without them it would send the commits of another branch. */
const branchOptions = ['rev', 'release']

/** These only shape the list, so nothing is lost with them. */
const shapingOptions = ['limit', 'tz', 'time', 'count-commits', 'once']

const inWords = (params: URLSearchParams) =>
  Object.entries(bodyOf(params))
    .map(([key, values]) => (values[0] === 'true' ? labelOf(key) : `${labelOf(key)} ${values.join(', ')}`))
    .join('; ')

export function WatchThis({ ask }: { ask: Ask }) {
  const isAdmin = useSelf().role === 'admin'
  const [isOpen, setOpen] = useState(false)
  if (!isAdmin || !watchedQuestions.some((name) => name === ask.name)) return null
  if (!isOpen) return <button onClick={() => setOpen(true)}>Watch this</button>
  if (branchOptions.some((key) => ask.params.has(key))) return <OtherWatches ask={ask} />

  const filters = changed(ask.params, cleared(shapingOptions))
  const kept = changed(filters, cleared(unwatchedOptions))
  const leftOut = new Set([...only(filters, unwatchedOptions).keys()].map((key) => `“${labelOf(key)}”`))
  return (
    <ActionForm
      class="watch fields"
      label="watch this"
      submit="Add the watch"
      once
      run={(fields) => requestWatch({ ...fields, question: ask.name, options: bodyOf(kept) })}
      done={() => (
        <>
          The watch is added, and listed under <a href={linkTo('watches', [])}>Watches</a>.
        </>
      )}
    >
      <p class="quiet">
        From now on, each new row of {ask.name}
        {kept.size > 0 && ` (${inWords(kept)})`} is posted.
        {leftOut.size > 0 &&
          ` A watch sends rows as they come, so it leaves out ${[...leftOut].join(' and ')}.`}
      </p>
      <label>
        name of the watch <input name="name" required />
      </label>
      <label class="wide">
        URL to post to <input name="url" type="url" required autocomplete="off" />
      </label>
      <label>
        form
        <select name="format">
          {watchFormats.map((format) => (
            <option key={format}>{format}</option>
          ))}
        </select>
      </label>
    </ActionForm>
  )
}

/** Leads to the nearest lists that can be watched. */
function OtherWatches({ ask }: { ask: Ask }) {
  const unranged = { ...cleared(branchOptions), compare: undefined }
  // A range such as v1..stable grows as its last end does.
  const ref = /([^.^~\s](?:\.?[^.^~\s])*)$/.exec(ask.params.get('rev') ?? '')?.[1]
  const choices = [
    ref && [`the pushes to ${ref}`, linkTo('pushes', only(ask.params, ['repo']), { ref })],
    takes(ask.name, 'all-branches') && [
      'such commits on any branch',
      viewLink(ask, { ...unranged, merges: undefined, 'all-branches': 'true' }),
    ],
    ['such commits on the default branch', viewLink(ask, unranged)],
  ].filter((choice) => Array.isArray(choice))
  return (
    <p role="status" class="watch">
      A watch of commits cannot keep to {inWords(only(ask.params, branchOptions))}. You can watch{' '}
      {choices.map(([text, href], at) => (
        <span key={href}>
          {at > 0 && ', or '}
          <a href={href}>{text}</a>
        </span>
      ))}
      .
    </p>
  )
}
