import pMap from 'p-map'
import { maxBlockBytes } from '../../schemas/batch.ts'
import { partitionName, readBytes } from '../../storage/log/event-log.ts'
import { validateRecord } from '../../storage/log/validate.ts'
import { landOrDeadLetter } from '../../storage/warehouse/dead-letters.ts'
import type { Warehouse } from '../../storage/warehouse/warehouse.ts'
import { consume, type ConsumerParts, type Delivery } from '../loop.ts'

/** Lands the log's events in the warehouse, until `signal` aborts. */
export function runWarehouseConsumer(
  parts: ConsumerParts & { warehouse: Warehouse; onLanded?: () => void },
): Promise<void> {
  const { warehouse, logger } = parts
  async function write(records: Delivery[]) {
    const landType = async (type: Delivery['type']) => {
      const validated = records
        .filter((record) => record.type === type)
        .map((record) => ({
          ...validateRecord(record),
          origin: `${partitionName(record)} offset ${record.offset}`,
        }))
      const letters = await landOrDeadLetter(warehouse, type, validated)
      if (letters > 0)
        logger.error(`set aside ${letters} dead letters of ${type}: see \`revtap dead-letters list\``)
    }
    await pMap(new Set(records.map(({ type }) => type)), landType, { stopOnError: false })
    if (records.length > 0) parts.onLanded?.()
    return records.map(({ checkpoint }) => checkpoint)
  }
  return consume('warehouse', { write, linger }, parts)
}

/**
 * Each insert has a fixed cost. A full block means that its sender has more, so waiting then makes fewer
 * and larger inserts, while the short block of a lone push, or of a backfill's end, goes at once.
 */
function linger(records: Delivery[]): number {
  const bytes = records.reduce((sum, { block }) => sum + block.length, 0)
  const last = records.findLast(({ type }) => type === 'commit')
  return last && last.block.length > maxBlockBytes * 0.9 && bytes < readBytes ? 400 : 0
}
