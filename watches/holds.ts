// Says how long a watch holds back all its messages after a failure. It is stored, so that it outlasts a restart.
import { sql } from '../storage/warehouse/sql.ts'
import type { Warehouse } from '../storage/warehouse/warehouse.ts'
import type { Failure } from './receiver.ts'
import { nextStamp } from '../runtime/stamp.ts'

export const giveUpMilliseconds = 3 * 86_400_000

/** A second at first, and twice as long each time, up to ten minutes. */
export const retryDelay = (failures: number) => Math.min(1000 * 2 ** (failures - 1), 600_000)

/** A row of the table `watch_holds`. */
export interface Hold {
  /** The watch's id. */
  watch: string
  changed: number
  /** How many failures in a row count against the receiver. */
  failures: number
  wait: number
  due: number
  paused: boolean
}

export const noHold = (watch: string): Hold => ({
  watch,
  changed: 0,
  failures: 0,
  wait: 0,
  due: 0,
  paused: false,
})

export const afterSuccess = ({ watch, changed }: Hold): Hold => ({
  ...noHold(watch),
  changed: nextStamp(changed),
})

/** A message that fails twice in a row may itself be at fault, so that failure does not lengthen the watch's wait. */
export function afterFailure(hold: Hold, { retryAfter = 0, isGone }: Failure, isSameMessage: boolean): Hold {
  const failures = Math.max(hold.failures + (isSameMessage ? 0 : 1), 1)
  const wait = Math.ceil(Math.max(retryDelay(failures), Math.min(retryAfter, giveUpMilliseconds)))
  return { ...afterSuccess(hold), failures, wait, due: Date.now() + wait, paused: isGone === true }
}

/** A clock that was set back does not make the wait longer than it was meant to be. */
export const timeLeft = ({ wait, due }: Hold) => Math.min(due - Date.now(), wait)

export const readHolds = (warehouse: Warehouse) =>
  warehouse.select<Hold>(sql`SELECT * FROM watch_holds FINAL`)

/** Ends a watch's pause or wait. */
export async function resume(warehouse: Warehouse, id: string): Promise<void> {
  const hold = (await readHolds(warehouse)).find(({ watch }) => watch === id)
  await warehouse.insert('watch_holds', [afterSuccess(hold ?? noHold(id))])
}
