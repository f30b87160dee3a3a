// Separates a record's valid events from those that can never be stored. ClickHouse would silently clamp
// some bad values, and one bad byte would make an archive file unreadable from there on.
import type { ReceivedBatch } from '../../schemas/batch.ts'
import { checkEvent, endOfEvent } from '../../schemas/check.ts'
import { eraseBatch } from '../../schemas/erasure/batches.ts'
import type { Eraser } from '../../schemas/erasure/eraser.ts'
import { InvalidEvent } from '../../schemas/events.ts'
import { readPart } from '../../schemas/parts.ts'
import { upgrade } from '../../schemas/versions.ts'
import type { TypedRecord } from './event-log.ts'
import { isDamaged, readHeader, toBatch, toRecord } from './record.ts'

/** An event, or a whole corrupt record, that cannot be stored. */
export interface Reject extends TypedRecord {
  reason: string
  /** Whether revtap wrote the record, and its bytes have changed since. Its events are then lost. */
  damaged?: boolean
}

export type Rejected = Pick<Reject, 'header' | 'block' | 'reason'>

export interface Validated {
  /** The valid events, in the current version of their schema. Absent if there are none. */
  batch?: ReceivedBatch
  rejects: Reject[]
}

export function reject(batch: ReceivedBatch, reason: string): Reject {
  return { type: batch.type, ...toRecord(batch), reason }
}

export function validateRecord({ type, header, block }: TypedRecord): Validated {
  const batch = toBatch({ type, header, block })
  if (typeof batch === 'string')
    return { rejects: [{ type, header, block, reason: batch, damaged: isDamaged({ header, block }) }] }
  return batch.checked ? { batch: upgrade(batch), rejects: [] } : validateBatch(batch)
}

/** Checks each event. It sets `hasParts` from what it finds. */
export function validateBatch(batch: ReceivedBatch): Validated {
  const { type, version, block } = batch
  const rejects: Reject[] = []
  const validRuns: Buffer[] = []
  let [count, runStart, hasParts] = [0, 0, false]
  for (let start = 0, end; start < block.length; start = end) {
    try {
      end = checkEvent(type, block, start, version)
      hasParts ||= readPart(type, block, start).parts !== 1
      count++
    } catch (error) {
      if (!(error instanceof InvalidEvent)) throw error
      // If the event's end cannot be found, nothing after it can be read either.
      const found = endOfEvent(type, block, start, version)
      end = found ?? block.length
      const events = found ? 1 : Math.max(batch.count - count - rejects.length, 1)
      rejects.push(reject({ ...batch, count: events, block: block.subarray(start, end) }, error.message))
      validRuns.push(block.subarray(runStart, start))
      runStart = end
    }
  }
  const total = rejects.reduce((sum, { header }) => sum + readHeader(header)!.count, count)
  if (total !== batch.count) {
    return { rejects: [reject(batch, `the record does not hold the ${batch.count} events that it should`)] }
  }
  const kept = rejects.length === 0 ? block : Buffer.concat([...validRuns, block.subarray(runStart)])
  return { batch: count > 0 ? upgrade({ ...batch, count, hasParts, block: kept }) : undefined, rejects }
}

/** A reject may not decode, so stars take the place of an erased value. An erased repository's goes whole. */
export function eraseReject<T extends Rejected>(eraser: Eraser, rejected: T): T | undefined {
  const block = eraser.blank(rejected.block)
  if (!block) return undefined
  const fields = block === rejected.block || isDamaged(rejected) ? undefined : readHeader(rejected.header)
  const { header } = fields ? toRecord({ ...fields, block }) : { header: eraser.text(rejected.header) }
  return { ...rejected, header, block, reason: eraser.text(rejected.reason) }
}

/** The same records without the erased values. */
export const eraseValidated = <T extends Validated>(eraser: Eraser, record: T): T[] => [
  ...(record.batch ? eraseBatch(eraser, record.batch) : []).map((batch) => ({
    ...record,
    batch,
    rejects: [],
  })),
  { ...record, batch: undefined, rejects: record.rejects.flatMap((one) => eraseReject(eraser, one) ?? []) },
]
