// Of several `warehouse` roles, the one that consumes the first partition of settings does the work that only one should.
import pLimit from 'p-limit'
import type { Assignment } from '../../storage/log/event-log.ts'
import type { Warehouse } from '../../storage/warehouse/warehouse.ts'
import type { ConsumerParts } from '../loop.ts'

export function createLeadership() {
  let current: Assignment | undefined
  const limit = pLimit(1)
  return {
    onAssignment: (assignment: Assignment) => void (current = assignment),
    isLeader: () => current?.isOver() === false && current.owns({ type: 'setting', partition: 0 }),
    /** For work that rewrites tables. A move to the cold disk could otherwise carry a row past an erasure. */
    oneAtATime: <T>(work: () => Promise<T>) => limit(work),
  }
}

export interface LeaderParts
  extends ConsumerParts, Omit<ReturnType<typeof createLeadership>, 'onAssignment'> {
  /** It must not be held to the limits on a question. */
  warehouse: Warehouse
}
