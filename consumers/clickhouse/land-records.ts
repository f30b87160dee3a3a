import { finishAll } from '../../runtime/tasks/finish-all.ts'
import { groupBy } from '../../runtime/group.ts'
import type { Logger } from '../../runtime/logger.ts'
import type { EventType } from '../../schemas/events.ts'
import { type LogRecord, partitionName } from '../../storage/log/event-log.ts'
import { eraseValidated, validateRecord } from '../../storage/log/validate.ts'
import { requestRefill } from '../../storage/warehouse/health/completeness.ts'
import { landOrDeadLetter } from '../../storage/warehouse/landing/dead-letters.ts'
import { readEraser } from '../../storage/warehouse/erasures.ts'
import { clampTimes, type ReplayedTimes } from '../../storage/warehouse/landing/clamps.ts'
import type { Warehouse } from '../../storage/warehouse/warehouse.ts'
import { feedWatches } from '../../storage/warehouse/landing/watch-feed.ts'

export interface LandingParts {
  warehouse: Warehouse
  logger: Logger
  /** Tells the model's builder that it has work to do: on these repositories or, without keys, on any. */
  wakeBuilder?: (keys?: string[]) => void
  wakeErasures?: () => void
  wakeWatcher?: () => void
}

/** Lands records of the log, each type in one insert, and sets aside what can never be stored. */
export async function landRecords(
  { warehouse, logger, wakeBuilder, wakeErasures, wakeWatcher }: LandingParts,
  records: LogRecord[],
  replayed?: ReplayedTimes,
): Promise<void> {
  if (records.length === 0) return
  const eraser = await readEraser(warehouse)
  const prepare = async ([type, ofType]: [EventType, LogRecord[]]) => {
    const validated = ofType
      .map((record) => ({
        ...validateRecord(record),
        origin: `${partitionName(record)} offset ${record.offset}`,
      }))
      .flatMap((record) => eraseValidated(eraser, record))
    // The archive may have sealed the record before it was damaged.
    const damaged = !replayed && validated.find(({ rejects }) => rejects[0]?.damaged)
    if (damaged) await requestRefill(warehouse, `the record at ${damaged.origin} was damaged in the log`)
    return clampTimes(warehouse, type, validated, replayed)
  }
  const prepared = (await finishAll([...groupBy(records, ({ type }) => type)].map(prepare))).flat()
  const { letters, keys } = await landOrDeadLetter(warehouse, prepared, replayed ? 'replayed' : 'live')
  if (letters > 0) logger.error(`set aside ${letters} dead letters: see \`revtap dead-letters list\``)
  const batches = prepared.flatMap(({ batch }) => batch ?? [])
  if (replayed) return
  // A setting can be an erasure, or bear on other repositories than its own, as a backfill's mark does on forks.
  const hasSetting = batches.some(({ type }) => type === 'setting')
  if (hasSetting) wakeErasures?.()
  if (keys.length > 0) wakeBuilder?.(hasSetting ? undefined : keys)
  if (await feedWatches(warehouse, batches)) wakeWatcher?.()
}
