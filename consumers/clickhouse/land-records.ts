import pMap from 'p-map'
import type { Logger } from '../../runtime/logger.ts'
import type { EventType } from '../../schemas/events.ts'
import { type LogRecord, partitionName } from '../../storage/log/event-log.ts'
import { eraseValidated, validateRecord } from '../../storage/log/validate.ts'
import { requestRefill } from '../../storage/warehouse/completeness.ts'
import { landOrDeadLetter } from '../../storage/warehouse/dead-letters.ts'
import { readEraser } from '../../storage/warehouse/erasures.ts'
import { boundTimes, type ReplayedTimes } from '../../storage/warehouse/time-bounds.ts'
import type { Warehouse } from '../../storage/warehouse/warehouse.ts'
import { feedUpdates } from '../../storage/warehouse/watch-feed.ts'

/** Lands records of the log, each type in one insert, and sets aside what can never be stored. */
export async function landRecords(
  { warehouse, logger }: { warehouse: Warehouse; logger: Logger },
  records: LogRecord[],
  replayed?: ReplayedTimes,
): Promise<void> {
  if (records.length === 0) return
  const eraser = await readEraser(warehouse)
  const landType = async (type: EventType) => {
    const validated = records
      .filter((record) => record.type === type)
      .map((record) => ({
        ...validateRecord(record),
        origin: `${partitionName(record)} offset ${record.offset}`,
      }))
      .flatMap((record) => eraseValidated(eraser, record))
    // The archive may have sealed the record before it was damaged.
    const damaged = !replayed && validated.find(({ rejects }) => rejects[0]?.damaged)
    if (damaged) await requestRefill(warehouse, `the record at ${damaged.origin} was damaged in the log`)
    const letters = await landOrDeadLetter(
      warehouse,
      type,
      await boundTimes(warehouse, type, validated, replayed),
    )
    if (letters > 0)
      logger.error(`set aside ${letters} dead letters of ${type}: see \`revtap dead-letters list\``)
    return type === 'ref_update' ? validated.flatMap(({ batch }) => batch ?? []) : []
  }
  const updates = await pMap(new Set(records.map(({ type }) => type)), landType, { stopOnError: false })
  if (!replayed) await feedUpdates(warehouse, updates.flat())
}
