// An erasure reaches the warehouse as a `setting` event. Beside it, the warehouse notes how carrying it out ended, so
// a warehouse that is made anew has every erasure carried out again.
import { nextStamp } from '../../runtime/stamp.ts'
import { Eraser } from '../../schemas/erasure/eraser.ts'
import type { Erasure } from '../../schemas/erasure/record.ts'
import type { ValueOf } from '../../schemas/settings.ts'
import { readSaved } from './saved.ts'
import type { Warehouse } from './warehouse.ts'

export type Outcome = ValueOf<'erased'>

export interface StoredErasure {
  erasure: Erasure
  /** When an admin last asked for it. */
  asked: number
  /** Absent until it has been tried since then. */
  outcome?: Outcome
  /** A hook has handed it back, and it is not in force yet. */
  isReturned: boolean
}

export const isFinished = ({ outcome }: StoredErasure) => outcome?.remains.length === 0

/** The erasures that are in force. `withReturned` adds those that a hook has handed back, and that soon will be. */
export async function readErasures(
  warehouse: Pick<Warehouse, 'select'>,
  signal?: AbortSignal,
  { withReturned = false } = {},
): Promise<StoredErasure[]> {
  const saved = await readSaved(
    (query) => warehouse.select(query, { signal }),
    ['erasure', 'returned_erasure', 'erased'],
  )
  const returned = saved.returned_erasure.filter(
    ({ name }) => withReturned && !saved.erasure.some((inForce) => inForce.name === name),
  )
  const stored = [...saved.erasure, ...returned].map(({ name, value: erasure, time: asked }, index) => ({
    erasure,
    asked,
    outcome: saved.erased.find((ended) => ended.name === name && ended.time >= asked)?.value,
    isReturned: index >= saved.erasure.length,
  }))
  return stored.sort((a, b) => a.erasure.time - b.erasure.time)
}

export const readEraser = async (warehouse: Pick<Warehouse, 'select'>, signal?: AbortSignal) =>
  new Eraser((await readErasures(warehouse, signal)).map(({ erasure }) => erasure))

/** Stores the erasures that the warehouse lacks, which must come before any event of an archive. */
export async function addErasures(warehouse: Warehouse, erasures: Erasure[]): Promise<void> {
  if (erasures.length === 0) return
  const known = new Set((await readErasures(warehouse)).map(({ erasure }) => erasure.id))
  const rows = erasures.filter(({ id }) => !known.has(id)).map((erasure) => askedAt(erasure.time, erasure))
  if (rows.length > 0) await warehouse.insert('facts', rows)
}

/** Has every store erased again. It asks for the latest erasure, as receipts are undone in the order of their erasures. */
export async function eraseAgain(warehouse: Warehouse): Promise<void> {
  const latest = (await readErasures(warehouse)).at(-1)
  if (latest) await warehouse.insert('facts', [askedAt(nextStamp(latest.asked), latest.erasure)])
}

const askedAt = (time: number, erasure: Erasure) => ({
  kind: 'erasure',
  name: erasure.id,
  value: JSON.stringify(erasure),
  time,
})

export const noteOutcome = (warehouse: Warehouse, tried: StoredErasure[], outcome: Outcome) =>
  warehouse.insert(
    'facts',
    tried.map(({ erasure, asked }) => ({
      kind: 'erased',
      name: erasure.id,
      value: JSON.stringify(outcome),
      time: asked,
    })),
  )
