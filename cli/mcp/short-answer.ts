// Fits an answer into an assistant's context. Whatever is cut is told in a notice.
import type { Answer } from '../../queries/catalog.ts'

/** docs/mcp.md states the same. */
const most = { characters: 24_000, inText: 2000, inList: 30 }

export function shortAnswer({ rows: all, notices }: Answer) {
  const cut = new Set<string>()
  function shorten(value: unknown, name: string): unknown {
    if (typeof value === 'string' && value.length > most.inText) {
      cut.add(`${name} is cut to its first ${most.inText} characters.`)
      return value.slice(0, most.inText).replace(/\p{Surrogate}$/u, '')
    }
    if (Array.isArray(value)) {
      if (value.length > most.inList) cut.add(`${name} is cut to its first ${most.inList} items.`)
      return value.slice(0, most.inList).map((item) => shorten(item, name))
    }
    if (!(value instanceof Object)) return value
    return Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, shorten(inner, name)]))
  }

  const rows: unknown[] = []
  let room = most.characters
  for (const whole of all) {
    const row = shorten(whole, '')
    room -= JSON.stringify(row).length
    if (room < 0 && rows.length > 0) break
    rows.push(row)
  }
  const dropped = `Only the first ${rows.length} of ${all.length} rows fit in an answer: narrow the question.`
  return { rows, notices: [...notices, ...cut, ...(rows.length < all.length ? [dropped] : [])] }
}
