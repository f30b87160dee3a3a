// Tells the model's builder whose facts have changed. Each repository has two counts, which only rise: its landings,
// and its generation, which rises when rows of its commits may have been replaced and not only added. Each
// landing is also counted under the earliest day of its commits and pushes, so that a builder need not read older rows.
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

/** The day of a landing whose rows may be of any time, and of one that has no commit and no push. Days count from 1970. */
const [anyDay, noDay] = [0, 65_535]
const dayMilliseconds = 86_400_000

/** Reading an event's day takes time. So after this many bytes of one repository's commits, it is any day. */
const mostDatedBytes = 1_000_000

interface Dated {
  committer_time?: number | null
  time?: number
  home?: string | null
}

const dayAt = (time?: number | null) => {
  const day = Math.floor((time ?? 0) / dayMilliseconds)
  return day > anyDay && day < noDay ? day : anyDay
}

const dating: Partial<Record<EventType, [head: avro.Type, dayOf: (event: Dated) => number]>> = {
  commit: [headOf('commit', 'committer_time'), (commit) => dayAt(commit.committer_time)],
  ref_update: [headOf('ref_update', 'time'), (update) => dayAt(update.time)],
  membership: [headOf('membership', 'home'), ({ home }) => (home ? anyDay : noDay)],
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
  const [changed, replaced] = [new Map<string, { day: number; bytes: number }>(), new Set<string>()]
  const holders = new Set<string>()
  for (const { type, block } of batches) {
    const [head, [dated, dayOf] = []] = [heads[type], dating[type]]
    for (let start = 0, end; head && start < block.length; start = end) {
      end = endOfEvent(type, block, start)!
      const { repo_key, kind } = head.decode(block, start).value as { repo_key: string | null; kind?: string }
      if (kind === 'causes' || kind === 'blamed') continue // Blame sends these for minutes, and no model reads them.
      if (kind === 'follow' || (kind && Object.hasOwn(accessKinds, kind))) continue
      const key = repo_key ?? ''
      if (type === 'commit' || type === 'membership') holders.add(key)
      if (kind === 'backfilled' || (type === 'commit' && source === 'replayed')) replaced.add(key)
      const landing = changed.get(key) ?? changed.set(key, { day: noDay, bytes: 0 }).get(key)!
      if (!dated || landing.day === anyDay) continue
      const isLarge = type !== 'ref_update' && (landing.bytes += end - start) > mostDatedBytes
      landing.day = isLarge
        ? anyDay
        : Math.min(landing.day, dayOf!(dated.decode(block, start).value as Dated))
    }
  }
  const landings = [...changed].map(([key, { day }]) => ({ key, day, isReplaced: replaced.has(key) }))
  const keys = new Set(changed.keys())
  await finishAll([
    raiseCounts(warehouse, landings),
    expandTips(warehouse, [...holders], (key) => {
      keys.add(key)
      return raiseCounts(warehouse, [{ key, day: anyDay, isReplaced: false }])
    }),
  ])
  return [...keys]
}

/** Call after changing rows of these repositories in place. Their models, and their forks', are then built anew. */
export const startGeneration = (warehouse: Warehouse, keys: string[]) =>
  raiseCounts(
    warehouse,
    keys.map((key) => ({ key, day: anyDay, isReplaced: true })),
  )

async function raiseCounts(
  warehouse: Warehouse,
  landings: { key: string; day: number; isReplaced: boolean }[],
) {
  const rows = landings.map(({ key, day, isReplaced }) => ({
    repo_key: key,
    landings: 1,
    generation: Number(isReplaced),
    'earliestMap.day': [day],
    'earliestMap.landings': [1],
  }))
  if (rows.length > 0) await warehouse.insert('model_landings', rows)
}

/** How many of a repository's landings had each earliest day. */
export type Landings = Map<number, number>

export async function readLandings(warehouse: Warehouse, keys: string[]): Promise<(key: string) => Landings> {
  const rows = await warehouse.select<{ key: string; total: number; counts: [days: number[], number[]] }>(sql`
    SELECT repo_key AS key, sum(landings) AS total, CAST(sumMap(earliestMap.day, earliestMap.landings) AS Tuple(Array(UInt16), Array(UInt64))) AS counts
    FROM model_landings WHERE ${isIn(sql`repo_key`, keys)} GROUP BY key`)
  const byKey = new Map(rows.map((row) => [row.key, row]))
  return (key) => {
    const { total = 0, counts: [days, counts] = [[], []] } = byKey.get(key) ?? {}
    const dated = days.map((day, at) => [day, counts[at]!] as const).filter(([day]) => day !== anyDay)
    // An earlier release counted landings without a day.
    return new Map([...dated, [anyDay, dated.reduce((left, [, count]) => left - count, total)]])
  }
}

/** The second from which rows may have landed between two readings. It is Infinity if none has, and nothing if any may have. */
export function earliestLanded(before: Landings, now: Landings): number | undefined {
  if ([...before].some(([day, count]) => (now.get(day) ?? 0) < count)) return undefined
  const day = Math.min(...[...now].flatMap(([day, count]) => (count > (before.get(day) ?? 0) ? day : [])))
  if (day === anyDay) return undefined
  return day >= noDay ? Infinity : (day * dayMilliseconds) / 1000
}
