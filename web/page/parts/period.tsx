// The part of the bar that says when: a span back from now, a calendar period, two dates, or a range of releases.
import { type Changes, change, changed, cleared, withForm, zoneOf } from '../data/route.ts'
import { boundText, recentPeriods, untilAfter } from '../data/times.ts'
import { labelOf } from '../data/words.ts'
import { Choice } from './fields.tsx'
import { Picker, Typed } from './typed.tsx'

const spans = {
  'since=1mo': 'the last month',
  'since=3mo': 'the last 3 months',
  'since=1y': 'the last year',
  'since=3y': 'the last 3 years',
}

/** The choices that have fields of their own. */
const forms = {
  calendar: 'a calendar period',
  dates: 'between dates',
  range: 'between releases',
}
const formNames = Object.keys(forms)

export function Period({ params }: { params: URLSearchParams }) {
  const periods = recentPeriods(zoneOf(params)).map(([name, words]) => [
    `period=${name}`,
    `${words}, ${name}`,
  ])
  const ready: Record<string, string> = {
    '': 'all time',
    ...spans,
    ...(Object.fromEntries(periods) as object),
  }
  function choiceIn(params: URLSearchParams): string {
    const given = ['since', 'until', 'period'].flatMap((key) =>
      params.getAll(key).map((text) => `${key}=${text}`),
    )
    if (params.has('rev')) return 'range'
    return given.join() in ready ? given.join() : params.has('period') ? 'calendar' : 'dates'
  }
  const choice = params.getAll('form').find((form) => formNames.includes(form)) ?? choiceIn(params)

  function set(changes: Changes, form = choice) {
    const next = changed(params, changes)
    // A range is compared with another range, and a period that has a start with the one before it.
    const canCompare =
      next.has('rev') === params.has('rev') && ['rev', 'since', 'period'].some((key) => next.has(key))
    change({
      ...changes,
      ...(!canCompare && { compare: undefined }),
      ...withForm(params, formNames, choiceIn(next) === form ? undefined : form),
    })
  }
  function choose(next: string) {
    const given = next in ready ? Object.fromEntries(new URLSearchParams(next)) : {}
    set({ ...cleared(['since', 'until', 'period', 'rev']), ...given }, next)
  }

  // A link may have options that the choice does not cover. They apply, so they are shown.
  const shows = (form: string, ...keys: string[]) =>
    choice === form || (choice in forms && keys.some((key) => params.has(key)))
  return (
    <>
      <Choice label="period" value={choice} choices={{ ...ready, ...forms }} onValue={choose} />
      {shows('dates', 'since', 'until') && <Dates {...{ params, set }} />}
      {shows('calendar', 'period') && (
        <label>
          year, quarter, month or week
          <Typed
            value={params.get('period') ?? ''}
            placeholder="2026-Q2, 2026-W14"
            onValue={(text) => set({ period: text.trim() })}
          />
        </label>
      )}
      {shows('range', 'rev') && <Range {...{ params, set }} />}
      <Comparison params={params} />
    </>
  )
}

interface FormProps {
  params: URLSearchParams
  set(changes: Changes): void
}

const Dates = ({ params, set }: FormProps) => (
  <>
    {(['since', 'until'] as const).map((name) => (
      <label key={name}>
        {labelOf(name)}
        <Typed
          value={boundText(params, name)}
          placeholder={name === 'since' ? '2026-01-01, 2w' : '2026-01-31'}
          onValue={(text) => set({ [name]: name === 'until' ? untilAfter(text.trim()) : text.trim() })}
        />
      </label>
    ))}
  </>
)

function Range({ params, set }: FormProps) {
  const [, from = '', to = ''] = /^(?:(\S*?)\.\.(?!\.))?(.*)$/s.exec(params.get('rev') ?? '')!
  const setRange = (from: string, to: string) =>
    set({ rev: from ? `${from}..${to}` : to, 'all-branches': undefined })
  return (
    <>
      <label>
        after
        <Picker kind="release" value={from} placeholder="the start" onValue={(text) => setRange(text, to)} />
      </label>
      <label>
        up to
        <Picker kind="release" value={to} placeholder="now" onValue={(text) => setRange(from, text)} />
      </label>
    </>
  )
}

function Comparison({ params }: { params: URLSearchParams }) {
  const compare = params.get('compare')
  if (params.has('rev') || (compare && compare !== 'previous')) {
    return (
      <label>
        compare with
        <Typed
          value={compare ?? ''}
          placeholder="v1.1..v1.2"
          onValue={(text) => change({ compare: text.trim() })}
        />
      </label>
    )
  }
  if (!params.has('since') && !params.has('period') && !compare) return null
  return (
    <label class="flag">
      <input
        type="checkbox"
        checked={compare !== null}
        onChange={() => change({ compare: compare === null ? 'previous' : undefined })}
      />
      compare with the period before
    </label>
  )
}
