// A log record is one Avro block, under a JSON header that says what the block holds.
import { crc32 } from 'node:zlib'
import * as z from 'zod'
import type { ReceivedBatch } from '../../schemas/batch.ts'
import { type EventType, latestTime, schemas } from '../../schemas/events.ts'
import type { LogRecord, TypedRecord } from './event-log.ts'

export const logFormat = 1

export type RecordContent = Pick<LogRecord, 'header' | 'block'>

const versions = z.object({ format: z.int(), version: z.int().default(0) })
const headerSchema = z.object({
  format: z.literal(logFormat),
  version: z.int().positive(),
  count: z.int().nonnegative(),
  received: z.number().min(0).max(latestTime),
  hasParts: z.boolean(),
  checked: z.boolean().optional(),
  crc32: z.int(),
})

export function toRecord({
  version,
  count,
  received,
  hasParts,
  checked,
  block,
}: ReceivedBatch): RecordContent {
  const header = { format: logFormat, version, count, received, hasParts, checked, crc32: crc32(block) }
  return { header: JSON.stringify(header), block }
}

/** A marker is a batch of no events. */
export function marker(type: EventType): RecordContent {
  const { version } = schemas[type]
  return toRecord({ type, version, count: 0, received: Date.now(), hasParts: false, block: Buffer.alloc(0) })
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

/** Returns undefined for a header that this revtap cannot read. */
export const readHeader = (header: string) => headerSchema.safeParse(parseJson(header)).data

/** Says why a record has to wait for a newer revtap, or returns undefined if it does not. */
export function needsUpgrade(type: EventType, header: string): string | undefined {
  const { format = 0, version = 0 } = versions.safeParse(parseJson(header)).data ?? {}
  const known = schemas[type].version
  if (format > logFormat) return `it has log format ${format}, and this revtap reads format ${logFormat}`
  if (version > known) return `it has version ${version} of ${type}, and this revtap knows version ${known}`
  return undefined
}

/** The batch in a record, or the reason that the record is corrupt. */
export function toBatch({ type, header, block }: TypedRecord): ReceivedBatch | string {
  const fields = readHeader(header)
  if (!fields) return needsUpgrade(type, header) ?? 'the record has no header that revtap wrote'
  if (fields.version > schemas[type].version) return needsUpgrade(type, header)!
  if (fields.crc32 !== crc32(block)) return 'the record does not match its checksum'
  const { version, count, received, hasParts, checked } = fields
  return { type, version, count, received, hasParts, checked, block }
}
