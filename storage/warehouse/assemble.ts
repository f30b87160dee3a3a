// Puts huge events back together. Their parts may come in any order, twice, and through different consumers.
import type { Batch, ReceivedBatch } from '../../schemas/batch.ts'
import { checkEvent } from '../../schemas/check.ts'
import { avroType, decodeBlock } from '../../schemas/codec.ts'
import type { Event, EventType } from '../../schemas/events.ts'
import { eventId } from '../../schemas/ids.ts'
import { joinParts, readPart } from '../../schemas/parts.ts'
import type { Warehouse } from './warehouse.ts'

interface Part {
  type: EventType
  /** The same for all the parts of one event. */
  event: string
  part: number
  parts: number
  encoded: Buffer
}

/** Takes the parts out of a batch. */
export function separateParts(batch: ReceivedBatch): {
  whole: Pick<Batch, 'count' | 'block'>
  parts: Part[]
} {
  if (!batch.hasParts) return { whole: batch, parts: [] }
  const { type, block } = batch
  const whole: Buffer[] = []
  const parts: Part[] = []
  for (let start = 0; start < block.length;) {
    const encoded = block.subarray(start, checkEvent(type, block, start))
    start += encoded.length
    const position = readPart(type, encoded, 0)
    if (position.parts === 1) {
      whole.push(encoded)
      continue
    }
    const [event] = [...decodeBlock(type, encoded)] as [Event<'commit' | 'ref_update'>]
    const detail = event.type === 'commit' ? `${event.detail} ${event.sender}` : null
    parts.push({
      type,
      event: eventId(type, event.repo_key, event.id, detail, position.parts),
      ...position,
      encoded,
    })
  }
  return { whole: parts.length > 0 ? { count: whole.length, block: Buffer.concat(whole) } : batch, parts }
}

/** Stages the parts, and gives each event that they complete to `insert`, encoded. */
export async function assemble(
  warehouse: Warehouse,
  parts: Part[],
  insert: (encoded: Buffer) => Promise<void>,
) {
  if (parts.length === 0) return
  await warehouse.insert(
    'event_parts',
    parts.map(({ event, part, encoded }) => ({ event, part, encoded: encoded.toString('base64') })),
  )
  for (const { type, event, parts: wanted } of new Map(parts.map((part) => [part.event, part])).values()) {
    const staged = 'FROM event_parts FINAL WHERE event = {event:String}'
    const [found] = await warehouse.select<{ count: number }>(`SELECT count() AS count ${staged}`, { event })
    if (found!.count < wanted) continue
    const rows = await warehouse.select<{ encoded: string }>(`SELECT encoded ${staged} ORDER BY part`, {
      event,
    })
    if (rows.length < wanted) continue // another consumer has just assembled it
    const whole = joinParts(rows.flatMap((row) => [...decodeBlock(type, Buffer.from(row.encoded, 'base64'))]))
    await insert(avroType(type).toBuffer(whole))
    await warehouse.command('ALTER TABLE event_parts DELETE WHERE event = {event:String}', { event })
  }
}
