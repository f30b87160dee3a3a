import pTimeout from 'p-timeout'
import { finishAll } from '../../runtime/tasks/finish-all.ts'
import { maxBlockBytes } from '../../schemas/batch.ts'
import type { ObjectStore } from '../../storage/archive/object-store.ts'
import { byPartition, partitionName, readBytes } from '../../storage/log/event-log.ts'
import { advanceOffsets } from '../../storage/warehouse/health/completeness.ts'
import { compareParts } from '../../storage/warehouse/health/part-list.ts'
import { consume, type Delivery } from '../loop.ts'
import { landRecords } from './land-records.ts'
import { startUpkeep, type UpkeepParts } from './upkeep.ts'

interface WarehouseParts extends Omit<UpkeepParts, 'store'> {
  /** With the archive's store, it also looks for damage and mends it. */
  store?: ObjectStore
}

/** Lands the log's events in the warehouse, until `signal` aborts. */
export async function runWarehouseConsumer(parts: WarehouseParts): Promise<void> {
  const { warehouse, store } = parts
  async function write(records: Delivery[]) {
    const checkpoints = records.map(({ checkpoint }) => checkpoint)
    // The offsets may be stored ahead of the events, since the log delivers again what was not committed.
    const ends = [...byPartition(checkpoints).values()]
    await finishAll([landRecords(parts, records), advanceOffsets(warehouse, startsOfRuns(records), ends)])
    return checkpoints
  }
  // A shutdown does not wait for the upkeep, which goes on at the next start from wherever it was.
  if (store) startUpkeep({ ...parts, store })
  await consume('warehouse', { write, linger }, parts)
  // The upkeep lists the parts only now and then, so the last ones are listed here.
  const listing = compareParts(warehouse).then(({ gone, save }) => (gone.length === 0 ? save() : undefined))
  await pTimeout(listing, { milliseconds: 1000 }).catch(() => {})
}

/** Where each run of consecutive offsets begins. The warehouse should already hold all before that. */
function startsOfRuns(records: Delivery[]) {
  const next = new Map<string, number>()
  return records.flatMap(({ checkpoint, offset }) => {
    const follows = next.get(partitionName(checkpoint)) === offset
    next.set(partitionName(checkpoint), offset + 1)
    return follows ? [] : { ...checkpoint, offset }
  })
}

/**
 * Each insert has a fixed cost. A full block means that its sender has more to send, so it pays to wait and make a larger
 * insert. A short block comes from a single push or the end of a backfill, and is inserted at once. So is any push.
 */
function linger(records: Delivery[]): number {
  const bytes = records.reduce((sum, { block }) => sum + block.length, 0)
  const last = records.findLast(({ type }) => type === 'commit')
  if (!last || records.some(({ type }) => type === 'ref_update')) return 0
  return last.block.length > maxBlockBytes * 0.9 && bytes < readBytes / 2 ? 1000 : 0
}
