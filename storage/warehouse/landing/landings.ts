// Tells the model's builder whose facts have changed. Each repository has two counts, which only rise: its landings,
// and its generation, which rises when rows of its commits may have been replaced and not only added. Each
// landing is also counted under the days of its commits and pushes, so that a builder need read no other rows.
import avro from 'avsc'
import { finishAll } from '../../../runtime/tasks/finish-all.ts'
import type { Batch } from '../../../schemas/batch.ts'
import { endOfEvent } from '../../../schemas/check.ts'
import { type EventType, schemas } from '../../../schemas/events.ts'
import { accessKinds } from '../../../schemas/settings.ts'
import { isIn, sql } from '../sql.ts'
import type { Warehouse } from '../warehouse.ts'
import { expandTips } from './fork-tips.ts'

/** Reads an event's first fields, up to `last`, and leaves the rest undecoded. */
function headOf(type: EventType, last: string): avro.Type {
  const { fields, ...schema } = schemas[type]
  const end = fields.findIndex(({ name }) => name === last) + 1
  return avro.Type.forSchema({ ...schema, fields: fields.slice(0, end) } as avro.Schema)
}

/** The types that the model is built from. */
const heads: Partial<Record<EventType, avro.Type>> = {
  commit: headOf('commit', 'repo_key'),
  membership: headOf('membership', 'repo_key'),
  ref_state: headOf('ref_state', 'repo_key'),
  ref_update: headOf('ref_update', 'repo_key'),
  setting: headOf('setting', 'kind'),
}

/** Days count from 1970. Each landing that knows its days also counts under `dated`, so that the others show. */
const dated = 65_535
const dayMilliseconds = 86_400_000

/** Reading an event's day takes time. So after this many bytes of one repository's commits, its days are not known. */
const mostDatedBytes = 1_000_000

interface Head {
  committer_time?: number | null
  time?: number
  home?: string | null
}

function dayAt(time?: number | null): number | undefined {
  const day = Math.floor((time ?? 0) / dayMilliseconds)
  return day > 0 && day < dated ? day : undefined
}

const upToHome = headOf('membership', 'home')

/** Whether any of these memberships is a fork's. */
export function namesHome({ block }: Pick<Batch, 'block'>): boolean {
  for (let start = 0; start < block.length; start = endOfEvent('membership', block, start)!)
    if ((upToHome.decode(block, start).value as Head).home !== null) return true
  return false
}

/** An event has no day if its rows may be of any time. */
const dating: Partial<Record<EventType, [head: avro.Type, dayOf: (event: Head) => number | undefined]>> = {
  commit: [headOf('commit', 'committer_time'), (commit) => dayAt(commit.committer_time)],
  ref_update: [headOf('ref_update', 'time'), (update) => dayAt(update.time)],
  membership: [upToHome, ({ home }) => (home ? undefined : dated)],
}

/**
 * Events that come straight from the log are `live`. A live commit replaces a row that forks read only in a backfill,
 * whose completion mark lands after it. Nothing is sure to follow a commit that is `replayed`.
 */
export type Source = 'live' | 'replayed'

/**
 * Call once the events are in their tables, so that a builder that sees the count also sees them. It also gives forks
 * the commits that these events have put behind their tips. It returns the keys whose counts have risen.
 */
export async function countLandings(
  warehouse: Warehouse,
  batches: Pick<Batch, 'type' | 'block'>[],
  source: Source = 'live',
): Promise<string[]> {
  const [changed, replaced] = [new Map<string, { days?: Set<number>; bytes: number }>(), new Set<string>()]
  const holders = new Set<string>()
  for (const { type, block } of batches) {
    const [head, [withDay, dayOf] = []] = [heads[type], dating[type]]
    for (let start = 0, end; head && start < block.length; start = end) {
      end = endOfEvent(type, block, start)!
      const { repo_key, kind } = head.decode(block, start).value as { repo_key: string | null; kind?: string }
      if (kind === 'causes' || kind === 'blamed') continue // Blame sends these for minutes, and no model reads them.
      if (kind === 'follow' || (kind && Object.hasOwn(accessKinds, kind))) continue
      const key = repo_key ?? ''
      if (type === 'commit' || type === 'membership') holders.add(key)
      if (kind === 'backfilled' || (type === 'commit' && source === 'replayed')) replaced.add(key)
      const landing = changed.get(key) ?? changed.set(key, { days: new Set([dated]), bytes: 0 }).get(key)!
      if (!withDay || !landing.days) continue
      const isLarge = type !== 'ref_update' && (landing.bytes += end - start) > mostDatedBytes
      const day = isLarge ? undefined : dayOf!(withDay.decode(block, start).value as Head)
      landing.days = day === undefined ? undefined : landing.days.add(day)
    }
  }
  const landings = [...changed].map(([key, { days }]) => ({ key, days, isReplaced: replaced.has(key) }))
  const keys = new Set(changed.keys())
  await finishAll([
    raiseCounts(warehouse, landings),
    expandTips(warehouse, [...holders], (key) => {
      keys.add(key)
      return raiseCounts(warehouse, [{ key, isReplaced: false }])
    }),
  ])
  return [...keys]
}

/** Call after changing rows of these repositories in place. Their models, and their forks', are then built anew. */
export const startGeneration = (warehouse: Warehouse, keys: string[]) =>
  raiseCounts(
    warehouse,
    keys.map((key) => ({ key, isReplaced: true })),
  )

async function raiseCounts(
  warehouse: Warehouse,
  landings: { key: string; days?: Set<number>; isReplaced: boolean }[],
) {
  const rows = landings.map(({ key, days = [], isReplaced }) => ({
    repo_key: key,
    landings: 1,
    generation: Number(isReplaced),
    'dayMap.day': [...days],
    'dayMap.landings': [...days].map(() => 1),
  }))
  if (rows.length > 0) await warehouse.insert('model_landings', rows)
}

/** How many of a repository's landings had each day, and how many may have had rows of any time. */
export interface Landings {
  byDay: Map<number, number>
  undated: number
}

export async function readLandings(warehouse: Warehouse, keys: string[]): Promise<(key: string) => Landings> {
  const rows = await warehouse.select<{ key: string; total: number; counts: [days: number[], number[]] }>(sql`
    SELECT repo_key AS key, sum(landings) AS total, CAST(sumMap(dayMap.day, dayMap.landings) AS Tuple(Array(UInt16), Array(UInt64))) AS counts
    FROM model_landings WHERE ${isIn(sql`repo_key`, keys)} GROUP BY key`)
  const byKey = new Map(rows.map((row) => [row.key, row]))
  return (key) => {
    const { total = 0, counts: [days, counts] = [[], []] } = byKey.get(key) ?? {}
    const byDay = new Map(days.map((day, at) => [day, counts[at]!]))
    return { byDay, undated: total - (byDay.get(dated) ?? 0) }
  }
}

/** The milliseconds from `start` up to, and not including, `end`. */
export interface Period {
  start: number
  end: number
}

/** Each costs a query some planning, so past this many the last one takes in all the rest. */
const mostPeriods = 32

/** The periods of the rows that have landed between two readings, in order. It gives nothing if they may be of any time. */
export function periodsLanded(before: Landings, now: Landings): Period[] | undefined {
  const hasFallen = [...before.byDay].some(([day, count]) => (now.byDay.get(day) ?? 0) < count)
  if (hasFallen || now.undated !== before.undated) return undefined
  const periods: Period[] = []
  for (const [day, count] of now.byDay) {
    if (day === dated || count === before.byDay.get(day)) continue
    const [start, end, last] = [day * dayMilliseconds, (day + 1) * dayMilliseconds, periods.at(-1)]
    if (last && (last.end === start || periods.length === mostPeriods)) last.end = end
    else periods.push({ start, end })
  }
  return periods
}
