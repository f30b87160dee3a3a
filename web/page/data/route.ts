// All state is in the URL, as #/VIEW?OPTION=VALUE, where options are named as on the command line.
import { createHashHistory } from '@tanstack/history'
import { useSyncExternalStore } from 'preact/compat'
import { ruleChoices } from '../../../queries/options.ts'
import { parsePeriod, parseTime, zoneNamed } from '../../../queries/time.ts'

export const history = createHashHistory()

export type Changes = Record<string, string | number | string[] | undefined>

/** The options that choose a rule of components. */
export const ruleKeys = Object.keys(ruleChoices)

/** The options that the bar shows under "More". */
export const moreKeys = [
  'include',
  'within',
  'merges',
  'all-branches',
  'exclude-bots',
  'assisted',
  'unassisted',
  'time',
  'tz',
]

/** The options of the bar, which go along from one screen to the next. */
export const scopeKeys = ['repo', 'since', 'until', 'period', 'rev', 'compare', ...ruleKeys, ...moreKeys]

function readRoute() {
  const { pathname, search, href } = history.location
  return { view: pathname.slice(1), params: new URLSearchParams(search), href }
}

export function useRoute() {
  useSyncExternalStore(history.subscribe, () => history.location.href)
  return readRoute()
}

/** An empty or undefined value takes an option away. */
export function changed(params: Iterable<[string, string]>, changes: Changes): URLSearchParams {
  const kept = [...params].filter(([key]) => !(key in changes))
  const added = Object.entries(changes).flatMap(([key, value = []]) =>
    [value].flat().flatMap((text) => (text === '' ? [] : [[key, String(text)]])),
  )
  return new URLSearchParams([...kept, ...added])
}

export const only = (params: URLSearchParams, keys: string[]) =>
  new URLSearchParams([...params].filter(([key]) => keys.includes(key)))

export const cleared = (keys: string[]): Changes => Object.fromEntries(keys.map((key) => [key, undefined]))

/** The same question without --compare, and so without an order that needs it. */
export const uncompared = (params: URLSearchParams) =>
  changed(params, { compare: undefined, ...(params.get('order') === 'change' && { order: 'count' }) })

export const scopeOf = (params: URLSearchParams) => only(params, scopeKeys)

export const viewersZone = zoneNamed(new Intl.DateTimeFormat().resolvedOptions().timeZone ?? '') ?? 'UTC'

/** The zone that the bar names, or else the viewer's. Times are shown in it, and days and periods begin in it. */
export const zoneOf = (params: URLSearchParams) => zoneNamed(params.get('tz') ?? '') ?? viewersZone

/** The ends of the scope's period in milliseconds, each NaN where it has none. */
export function endsOf(params: URLSearchParams): [since: number, until: number] {
  const zone = zoneOf(params)
  const period = parsePeriod(params.get('period') ?? '', zone)
  const end = (key: 'since' | 'until') =>
    Number(
      typeof period === 'string' ? parseTime(params.get(key) ?? '', new Date(), 'back', zone) : period[key],
    )
  return [end('since'), end('until')]
}

export const isGlob = (repo: string) => /[*?{[]/.test(repo)

export const presentScope = () => scopeOf(readRoute().params)

/** A range and a component's name mean nothing in another repository. */
export const ofOneRepository = (params: URLSearchParams): Changes =>
  cleared([
    'rev',
    'within',
    ...(params.has('rev') || params.get('compare') !== 'previous' ? ['compare'] : []),
  ])

/** The scope for a link out of the present repositories. The rule and the comparison that were chosen for them stay behind. */
export const portable = (params: URLSearchParams) =>
  changed(scopeOf(params), {
    ...ofOneRepository(params),
    ...(params.has('repo') && cleared(['repo', 'compare', 'include', ...ruleKeys])),
  })

/**
 * A choice such as "between dates" has fields that may be empty, so its options cannot always show that it was made.
 * `form` then names it in the URL. This sets or drops the one among `forms`.
 */
export const withForm = (params: URLSearchParams, forms: string[], form?: string): Changes => ({
  form: [...params.getAll('form').filter((other) => !forms.includes(other)), form ?? ''],
})

export function linkTo(view: string, params: Iterable<[string, string]>, changes: Changes = {}): string {
  const query = changed(params, changes).toString()
  return `#/${view}${query && `?${query}`}`
}

/** To go where one is adds no step for Back. */
export const go = (link: string, how: 'push' | 'replace' = 'push') =>
  history[link.slice(1) === history.location.href ? 'replace' : how](link.slice(1))

/** Changes options of the present view. A chosen pair of components does not outlast its repository or its rule. */
export function change(changes: Changes, how: 'push' | 'replace' = 'push'): void {
  const { view, params } = readRoute()
  const dropsPair = Object.keys(changes).some((key) =>
    ['repo', 'include', 'within', ...ruleKeys].includes(key),
  )
  go(linkTo(view, params, { ...(dropsPair && cleared(['a', 'b'])), ...changes }), how)
}
