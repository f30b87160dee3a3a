// The newest event decides where a ref stands, by the git server's clock. If that clock is a year ahead, its event
// would win for a year. So a time in the future is clamped to when the collector received it.
//
// Invariant: a claimed time always gets the same clamp, which the table `time_bounds` keeps. So a retry or a replay
// changes nothing, and the parts of one list keep one time. Claims from one clock also keep their order.
//
// Example: an event claims 10:00:30 on 1 March 2028, and arrives at 10:00:40 on 1 March 2027. It counts as 10:00:40.
// Its predecessor claims 10:00:20, and was delayed until 10:00:50. It counts as 10:00:39.937, just before the first.
// The clock is mended, and a push at 10:05 wins over both.
import avro from 'avsc'
import type { ReceivedBatch } from '../../../schemas/batch.ts'
import { avroType, decodeBlock } from '../../../schemas/codec.ts'
import { type EventType, hasDecidingTime, type TimedType } from '../../../schemas/events.ts'
import { settingKinds } from '../../../schemas/settings.ts'
import { perVersion, plainType } from '../../../schemas/versions.ts'
import type { Validated } from '../../log/validate.ts'
import { refillReason } from '../health/completeness.ts'
import { sql } from '../sql.ts'
import type { Warehouse } from '../warehouse.ts'

/** For each type whose latest event wins: the field that decides, and the times that are stored. */
const deciding = {
  ref_state: { field: 'stamp', stored: sql`SELECT repo_key, time FROM facts WHERE kind = 'default_ref'` },
  setting: {
    field: 'time',
    stored: sql`SELECT repo_key, time FROM facts WHERE kind IN ${Object.keys(settingKinds)}`,
  },
}

/** Clocks that differ by less than this count as the same. All times here are milliseconds. */
const tolerance = 2000
/** Two claims this close are taken to be from one clock, so the earlier claim is the older event, even if it arrives later. */
const sameClock = 3_600_000
/** Two clamps are as far apart as their claims, up to a second, so that a delayed event still fits between them. */
const gap = 1000
/** A delayed event is put this little before its successor, so that more delayed events fit before it in turn. */
const lateGap = gap / 16

interface Claim {
  repo_key: string
  claimed: number
}

/** A row of `time_bounds`. `bound` is the time that counts in place of the claimed one. */
interface Clamp extends Claim {
  bound: number
}

/** For each repository, the latest time among the events of one type that came before. */
type LatestTimes = Map<string, number>

/** What a replay remembers from one call to the next. It starts empty. */
export type ReplayedTimes = Map<EventType, LatestTimes>

/**
 * Gives the records with their times clamped. They must be in the order in which they were received.
 * A replay goes by what it has `replayed`, since the warehouse may also hold events that came later.
 */
export async function clampTimes<T extends Validated>(
  warehouse: Warehouse,
  type: EventType,
  records: T[],
  replayed?: ReplayedTimes,
): Promise<T[]> {
  if (!hasDecidingTime(type)) return records
  const claims = records.map(({ batch }) => (batch ? claimsOf(type, batch) : []))
  const all = claims.flat()
  if (all.length === 0) return records
  let known = await readClamps(warehouse, type, all)

  const ahead = all.filter((claim) => isAhead(claim) && !known.has(claim))
  if (!replayed && ahead.length > 0 && (await refillReason(warehouse)))
    throw new Error(
      'a time that is ahead waits for the refill, since its clamp depends on the events before it',
    )
  if (replayed && !replayed.has(type)) replayed.set(type, new Map())
  const latest = replayed?.get(type) ?? (await readLatest(warehouse, type, ahead))
  const added: Clamp[] = []
  for (const claim of all) {
    const { repo_key, claimed } = claim
    const before = latest.get(repo_key) ?? -Infinity
    if (isAhead(claim) && !known.has(claim)) {
      const bound = Math.min(claimed, Math.floor(chooseClamp(claim, known.of(repo_key), before)))
      added.push({ repo_key, claimed, bound })
      known.add(added.at(-1)!)
    }
    latest.set(repo_key, Math.max(before, known.timeOf(claim)))
  }
  if (added.length > 0) {
    await warehouse.insert(
      'time_bounds',
      added.map((row) => ({ type, ...row })),
    )
    known = await readClamps(warehouse, type, all) // Another consumer may have stored its clamp first.
  }
  return records.map((record, index) =>
    claims[index]!.some((claim) => known.has(claim))
      ? { ...record, batch: rewrite(type, record.batch!, known) }
      : record,
  )
}

const isAhead = ({ claimed, received }: Claim & { received: number }) => claimed > received + tolerance

/** The time that puts a claim in its order among the `known` clamps, and after the `latest` event where it can. */
function chooseClamp(
  { claimed, received }: Claim & { received: number },
  known: Map<number, number>,
  latest: number,
) {
  // These are the nearest known claims of the same clock, on each side.
  let [below, above] = [-Infinity, Infinity]
  for (const other of known.keys()) {
    if (Math.abs(other - claimed) > sameClock) continue
    if (other < claimed) below = Math.max(below, other)
    else above = Math.min(above, other)
  }
  const [low, high] = [known.get(below), known.get(above)]
  // It may be the collector's clock that is wrong, so an event never falls behind one that came before it.
  const inTurn = Math.max(received, Math.max(latest, low ?? latest) + Math.min(claimed - below, gap))
  // A replay also finds the clamps of events that arrived much later, and need not squeeze in just before those.
  if (high === undefined || inTurn + gap < high) return inTurn
  if (low === undefined) return high - Math.min(above - claimed, lateGap)
  // Between two clamps, it takes the place that its claim has between their claims.
  const share = Math.floor(((claimed - below) * (high - low)) / (above - below))
  return low + Math.max(Math.min(share || 1, high - low - 1), 0)
}

class Clamps {
  private readonly byRepo = new Map<string, Map<number, number>>()

  /** A repository's clamps, by the time that was claimed. */
  of(repoKey: string): Map<number, number> {
    if (!this.byRepo.has(repoKey)) this.byRepo.set(repoKey, new Map())
    return this.byRepo.get(repoKey)!
  }

  add = ({ repo_key, claimed, bound }: Clamp) => this.of(repo_key).set(claimed, bound)
  has = ({ repo_key, claimed }: Claim) => this.of(repo_key).has(claimed)
  timeOf = ({ repo_key, claimed }: Claim) => this.of(repo_key).get(claimed) ?? claimed
}

const keysOf = (claims: Claim[]) => [...new Set(claims.map(({ repo_key }) => repo_key))]

/** Also for times that are no longer ahead, since a retry can come after the time that it claims. */
async function readClamps(warehouse: Warehouse, type: TimedType, claims: Claim[]): Promise<Clamps> {
  const earliest = claims.reduce((least, { claimed }) => Math.min(least, claimed), Infinity)
  const rows = await warehouse.select<Clamp>(sql`
    SELECT repo_key, claimed, bound FROM time_bounds FINAL
    WHERE type = ${type} AND claimed >= ${earliest - sameClock} AND repo_key IN ${keysOf(claims)}`)
  const clamps = new Clamps()
  rows.forEach(clamps.add)
  return clamps
}

async function readLatest(warehouse: Warehouse, type: TimedType, claims: Claim[]): Promise<LatestTimes> {
  if (claims.length === 0) return new Map()
  const rows = await warehouse.select<{ repo_key: string; latest: number }>(sql`
    SELECT repo_key, max(time) AS latest FROM (${deciding[type].stored})
    WHERE repo_key IN ${keysOf(claims)} GROUP BY repo_key`)
  return new Map(rows.map(({ repo_key, latest }) => [repo_key, latest]))
}

/** Reads only an event's repository and time, and steps over its lists. */
const claimReader = perVersion((schema, type) => {
  const fields = schema.fields.filter(({ name }) => ['repo_key', 'stamp', 'time'].includes(name))
  const reader = avro.Type.forSchema({ ...schema, fields } as avro.Schema)
  const resolver = reader.createResolver(plainType(type))
  return (block: Buffer, position: number): { value: object; offset: number } =>
    reader.decode(block, position, resolver)
})

function claimOf(type: TimedType, event: object): Claim | undefined {
  const { repo_key, [deciding[type].field]: claimed } = event as Record<string, unknown>
  return typeof claimed === 'number' ? { repo_key: (repo_key as string | null) ?? '', claimed } : undefined
}

function claimsOf(type: TimedType, { block, received }: ReceivedBatch) {
  const claims = []
  for (let position = 0; position < block.length;) {
    const { value, offset } = claimReader(type)(block, position)
    if (offset < 0) throw new Error(`a block of ${type} events is cut short`)
    const claim = claimOf(type, value)
    if (claim) claims.push({ ...claim, received })
    position = offset
  }
  return claims.sort((a, b) => a.claimed - b.claimed)
}

function rewrite(type: TimedType, batch: ReceivedBatch, known: Clamps): ReceivedBatch {
  const events = [...decodeBlock(type, batch.block)].map((event) => {
    const claim = claimOf(type, event)
    return avroType(type).toBuffer(claim ? { ...event, [deciding[type].field]: known.timeOf(claim) } : event)
  })
  return { ...batch, block: Buffer.concat(events) }
}
