// The bytes of an archive file: a standard Avro container, with one deflated block for each log record.
import { promisify } from 'node:util'
import { deflateRaw, inflateRaw } from 'node:zlib'
import { errorMessage } from '../../runtime/errors.ts'
import { parseJson } from '../../runtime/text/parse.ts'
import type { ReceivedBatch } from '../../schemas/batch.ts'
import { type Block, containerBlock, containerHeader, readContainer } from '../../schemas/container.ts'
import { eraseBatch } from '../../schemas/erasure/batches.ts'
import type { Eraser } from '../../schemas/erasure/eraser.ts'
import { type EventType, schemas } from '../../schemas/events.ts'
import { isKnownVersion, perVersion, upgrade } from '../../schemas/versions.ts'
import { validateBatch } from '../log/validate.ts'
import { type FileRange, hashOf, startOfHour } from './names.ts'

export const archiveFormat = 1

/** Far above any block that revtap writes. It bounds what a forged one can inflate to. */
const maxOutputLength = 16 << 20

export interface ArchiveBlock extends Block {
  /** When the collector received it, in milliseconds. */
  received: number
}

export async function compress({ count, block, received }: ReceivedBatch): Promise<ArchiveBlock> {
  const bytes = await promisify(deflateRaw)(block, { level: 1, chunkSize: Math.max(block.length >> 1, 256) })
  return { count, bytes, received }
}

const rowsOf = (blocks: Block[]) => blocks.reduce((sum, { count }) => sum + count, 0)

export function fileBytes(type: EventType, blocks: ArchiveBlock[]): Buffer {
  const header = containerHeader(type, 'deflate', {
    'revtap.format': String(archiveFormat),
    'revtap.version': String(schemas[type].version),
    'revtap.rows': String(rowsOf(blocks)),
    'revtap.received': blocks.map(({ received }) => received).join(),
  })
  return Buffer.concat([header, ...blocks.flatMap(({ count, bytes }) => containerBlock(count, bytes))])
}

/** A file that cannot be used. The message says why, without naming the file. */
export class BadFile extends Error {}

/** Checks a file's hash, format and row count, and gives its batches, inflated one at a time. */
export function readFile(file: FileRange & { hash: string }, bytes: Buffer | undefined) {
  if (!bytes) throw new BadFile('is gone')
  if (hashOf(bytes) !== file.hash) throw new BadFile('does not match the hash in its name')
  const container = readContainer(bytes)
  if (!container) throw new BadFile('is not a whole Avro container file')
  const { meta, blocks } = container
  const { type } = file
  const [format = 'none', versionText = 'none'] = [meta.get('revtap.format'), meta.get('revtap.version')]
  if (format !== String(archiveFormat)) {
    throw new BadFile(`has format ${format}, and this revtap reads ${archiveFormat}`)
  }
  const version = Number(versionText)
  if (!isKnownVersion(type, version)) {
    throw new BadFile(`has version ${versionText}, and this revtap reads up to ${schemas[type].version}`)
  }
  const rows = rowsOf(blocks)
  if (String(rows) !== meta.get('revtap.rows')) {
    throw new BadFile(`holds ${rows} rows, and its header says ${meta.get('revtap.rows')}`)
  }
  const times = meta.get('revtap.received')?.split(',').map(Number)
  // The first release gave only the hour, in the file's name.
  const endOfHour = Math.min(startOfHour(file.hour) + 3_599_999, Date.now())
  async function* batches(): AsyncGenerator<ReceivedBatch> {
    for (const [index, { count, bytes }] of blocks.entries()) {
      const chunkSize = Math.max(bytes.length * 2, 256)
      const block = await promisify(inflateRaw)(bytes, { maxOutputLength, chunkSize }).catch((error) => {
        throw new BadFile(`has a block that does not inflate: ${errorMessage(error)}`)
      })
      yield { type, version, count, block, received: times?.[index] || endOfHour, hasParts: true }
    }
  }
  const hasTrueSchema = () =>
    meta.get('avro.codec') === 'deflate' &&
    storedForm(parseJson(meta.get('avro.schema') ?? '')) === trueSchema(type, version)
  return { rows, batches, expectsManifest: times !== undefined, hasTrueSchema }
}

const storedForm = (schema: unknown) =>
  JSON.stringify(schema, (key, value: unknown) => (key === 'doc' || key === 'erase' ? undefined : value))

const trueSchema = perVersion(storedForm)

/** Checks each event, and gives the batches that have any, in the current version of their schema. */
export async function* validBatches(batches: AsyncIterable<ReceivedBatch>): AsyncGenerator<ReceivedBatch> {
  for await (const stored of batches) {
    const { batch, rejects } = validateBatch(stored)
    if (rejects[0]) throw new BadFile(`has a bad block: ${rejects[0].reason}`)
    if (batch) yield batch
  }
}

export type Visit = (batch: ReceivedBatch) => ReceivedBatch

/** Gives a file without the erased values, or the very same bytes if it holds none. `visit` sees each erased batch. */
export async function eraseFile(
  eraser: Eraser,
  file: FileRange & { hash: string },
  bytes: Buffer,
  visit: Visit = (batch) => batch,
): Promise<Buffer> {
  if (eraser.isEmpty) return bytes
  const erased: ReceivedBatch[] = []
  let isChanged = false
  for await (const batch of readFile(file, bytes).batches()) {
    const pieces = eraseBatch(eraser, batch).map(visit)
    isChanged ||= pieces[0] !== batch
    erased.push(...pieces)
  }
  return isChanged ? fileBytes(file.type, await Promise.all(erased.map(upgrade).map(compress))) : bytes
}
