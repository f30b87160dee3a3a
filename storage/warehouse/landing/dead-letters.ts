// Events that can never be stored are set aside, with their bytes and the reason, and the rest land.
import { createHash } from 'node:crypto'
import { finishAll } from '../../../runtime/tasks/finish-all.ts'
import { HttpError } from '../../../runtime/errors.ts'
import { groupBy } from '../../../runtime/group.ts'
import type { ReceivedBatch } from '../../../schemas/batch.ts'
import { checkEvent } from '../../../schemas/check.ts'
import type { EventType } from '../../../schemas/events.ts'
import { readHeader } from '../../log/record.ts'
import { type Reject, reject, type Validated, validateRecord } from '../../log/validate.ts'
import { land, landStaged } from './land.ts'
import { countLandings, type Source } from './landings.ts'
import { blamesData, lacksMemory, reasonOf } from '../client/refusals.ts'
import { isIn, sql } from '../sql.ts'
import { stagedOrigin } from './staged-events.ts'
import type { Warehouse } from '../warehouse.ts'

export interface DeadLetter {
  id: string
  type: EventType
  received: string
  /** Where in the log or the archive it was found. */
  origin: string
  /** How many events it holds, as far as that is known. */
  events: number
  reason: string
  /** In base64. */
  bytes?: string
}

type WithOrigin<T> = T & { origin: string }

/**
 * Lands what it can of the records, each type in one insert, and sets the rest aside. Returns how many letters that made,
 * and the keys of the models that are now out of date.
 */
export async function landOrDeadLetter(
  warehouse: Warehouse,
  records: WithOrigin<Validated>[],
  source: Source,
) {
  const { rejects, keys } = await landValid(warehouse, records, source)
  if (rejects.length > 0) await warehouse.insert('dead_letters', rejects.map(toRow))
  return { letters: rejects.length, keys }
}

async function landValid(warehouse: Warehouse, records: WithOrigin<Validated>[], source: Source) {
  const batches = records.flatMap(({ batch, origin }) => (batch ? [{ ...batch, origin }] : []))
  const refused = await finishAll(
    [...groupBy(batches, ({ type }) => type)].map(([type, ofType]) => landByHalves(warehouse, type, ofType)),
  )
  // Once for all types, so that the builder never starts on half of a push.
  const keys = await countLandings(warehouse, batches, source)
  const rejects = [
    ...records.flatMap(({ rejects, origin }) => rejects.map((rejected) => ({ ...rejected, origin }))),
    ...refused.flat(),
  ]
  return { rejects, keys }
}

/** Lands batches. If ClickHouse refuses them, it bisects down to the single events at fault, and returns those. */
async function landByHalves(
  warehouse: Warehouse,
  type: EventType,
  batches: WithOrigin<ReceivedBatch>[],
): Promise<WithOrigin<Reject>[]> {
  const [first] = batches
  if (!first) return []
  try {
    await land(warehouse, type, batches)
    return []
  } catch (error) {
    const tooMuchAtOnce = lacksMemory(error) && batches.length > 1
    if (!blamesData(error) && !tooMuchAtOnce) throw error
    const pieces = batches.length > 1 ? batches : halve(first)
    if (pieces.length === 1) {
      return [{ ...reject(first, reasonOf(error)), origin: first.origin }]
    }
    const middle = pieces.length >> 1
    return [
      ...(await landByHalves(warehouse, type, pieces.slice(0, middle))),
      ...(await landByHalves(warehouse, type, pieces.slice(middle))),
    ]
  }
}

function halve<T extends ReceivedBatch>(batch: T): T[] {
  if (batch.count === 1) return [batch]
  const count = batch.count >> 1
  let end = 0
  for (let index = 0; index < count; index++) end = checkEvent(batch.type, batch.block, end)
  return [
    { ...batch, count, block: batch.block.subarray(0, end) },
    { ...batch, count: batch.count - count, block: batch.block.subarray(end) },
  ]
}

function toRow({ type, header, block, reason, origin }: WithOrigin<Reject>) {
  const { received = Date.now(), count = 0 } = readHeader(header) ?? {}
  return {
    id: createHash('sha256').update(type).update(block).digest('hex').slice(0, 16),
    changed: Math.floor(received),
    state: 'open',
    type,
    received: new Date(received).toISOString().slice(0, -1),
    origin,
    events: count,
    reason: reason.replace(/\p{Cs}/gu, '\ufffd'),
    header,
    bytes: block.toString('base64'),
  }
}

// A split event's letter is resolved by the event itself, once its last part comes.
const open = sql`FROM dead_letters FINAL WHERE state = 'open' AND id NOT IN (SELECT event FROM joined_events)`

export async function countDeadLetters(warehouse: Warehouse, signal?: AbortSignal) {
  const query = sql`SELECT count() AS letters, sum(events) AS events ${open}`
  return (await warehouse.select<{ letters: number; events: number }>(query, { signal }))[0]!
}

/** The unresolved letters, oldest first. */
export function listDeadLetters(warehouse: Warehouse, withBytes = false): Promise<DeadLetter[]> {
  const bytes = withBytes ? sql`, bytes` : sql``
  return warehouse.select(
    sql`SELECT id, type, received, origin, events, reason ${bytes} ${open} ORDER BY received, id`,
  )
}

/** The letters of these ids, or all of them. */
async function openIds(warehouse: Warehouse, ids: string[] | 'all'): Promise<string[]> {
  const known = new Set((await warehouse.select<{ id: string }>(sql`SELECT id ${open}`)).map(({ id }) => id))
  if (ids === 'all') return [...known]
  const unknown = ids.find((id) => !known.has(id))
  if (unknown !== undefined) throw new HttpError(404, `no unresolved dead letter has the id ${unknown}`)
  return [...new Set(ids)]
}

const resolve = (warehouse: Warehouse, ids: string[], state: 'replayed' | 'dismissed') =>
  warehouse.command(sql`
    INSERT INTO dead_letters
    SELECT * REPLACE (greatest(changed + 1, toInt64(${Date.now()})) AS changed, ${state} AS state)
    FROM (SELECT * ${open} AND ${isIn(sql`id`, ids)})`)

export interface Outcome {
  id: string
  state: 'open' | 'replayed' | 'dismissed'
  /** Why it is still open. */
  reason: string | null
}

/** Gives up on letters. Their bytes stay in the table. */
export async function dismissDeadLetters(warehouse: Warehouse, ids: string[] | 'all'): Promise<Outcome[]> {
  const chosen = await openIds(warehouse, ids)
  await resolve(warehouse, chosen, 'dismissed')
  return chosen.map((id) => ({ id, state: 'dismissed', reason: null }))
}

/** Tries to land letters again. One that is still refused stays open. */
export async function replayDeadLetters(warehouse: Warehouse, ids: string[] | 'all'): Promise<Outcome[]> {
  const outcomes: Outcome[] = []
  for (const id of await openIds(warehouse, ids)) {
    const [letter] = await warehouse.select<StoredLetter>(
      sql`SELECT id, type, origin, reason, header, bytes ${open} AND id = ${id}`,
    )
    if (!letter) continue // someone else has resolved it meanwhile
    const reason = await (letter.origin === stagedOrigin ? replayStaged : replayBytes)(warehouse, letter)
    outcomes.push({ id, state: reason === undefined ? 'replayed' : 'open', reason: reason ?? null })
  }
  return outcomes
}

type StoredLetter = Required<DeadLetter> & { header: string }

async function replayBytes(warehouse: Warehouse, { id, type, origin, header, bytes }: StoredLetter) {
  const validated = validateRecord({ type, header, block: Buffer.from(bytes, 'base64') })
  const [refused] = (await landValid(warehouse, [{ ...validated, origin }], 'replayed')).rejects
  if (!refused) await resolve(warehouse, [id], 'replayed')
  return refused?.reason
}

async function replayStaged(warehouse: Warehouse, { id, type, reason }: StoredLetter) {
  const refusal = await landStaged(warehouse, type, id)
  const stillOpen = await warehouse.select(sql`SELECT id ${open} AND id = ${id}`)
  return stillOpen.length > 0 ? (refusal ?? reason) : undefined
}
