// All state but the token is in the URL, as #/VIEW?OPTION=VALUE, where options are named as on the command line.
import { useEffect, useState } from 'preact/hooks'

export interface Route {
  view: string
  params: URLSearchParams
}

export type Changes = Record<string, string | string[] | undefined>

function readRoute(): Route {
  const [, view = '', query] = /^#\/([^?]*)\??(.*)$/s.exec(location.hash) ?? []
  return { view, params: new URLSearchParams(query) }
}

/** Renders again on each such event. */
export function useWindowEvent(name: string): void {
  const [, setCount] = useState(0)
  useEffect(() => {
    const count = () => setCount((before) => before + 1)
    addEventListener(name, count)
    return () => removeEventListener(name, count)
  }, [])
}

export function useRoute(): Route {
  useWindowEvent('hashchange')
  return readRoute()
}

export function linkTo(view: string, params: Iterable<[string, string]>, changes: Changes = {}): string {
  const kept = [...params].filter(([key]) => !(key in changes))
  const added = Object.entries(changes).flatMap(([key, value = []]) =>
    [value]
      .flat()
      .filter(Boolean)
      .map((text) => [key, text]),
  )
  const query = new URLSearchParams([...kept, ...added]).toString()
  return `#/${view}${query && `?${query}`}`
}

/** Changes options of the present view. Typing replaces the history's last entry, and adds none. */
export function change(changes: Changes, { typed = false } = {}): void {
  const { view, params } = readRoute()
  location[typed ? 'replace' : 'assign'](linkTo(view, params, changes))
}
