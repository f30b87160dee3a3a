// An archive file is TYPE/YYYY-MM-DD/HH-LOG-PARTITION-FIRST-LAST-HASH.avro. Its name says which offsets it
// holds and vouches for its bytes, so a listing shows gaps, and no two different files share a name.
import { createHash } from 'node:crypto'
import { isEventType } from '../../schemas/events.ts'
import type { Partition } from '../log/event-log.ts'
import type { ObjectStore, StoredObject } from './object-store.ts'

/** A contiguous range of one partition's offsets, both ends included. */
export interface FileRange extends Partition {
  /** The UTC hour in which the events were received, as `2026-12-31T10`. */
  hour: string
  logId: string
  first: number
  last: number
}

export interface ArchiveFile extends FileRange, StoredObject {
  hash: string
}

export const hourOf = (time: number) => new Date(time).toISOString().slice(0, 13)

export const hashOf = (bytes: Buffer) => createHash('sha256').update(bytes).digest('hex').slice(0, 32)

// Padded, so that names sort by offset.
const digits = (offset: number) => String(offset).padStart(10, '0')

export function fileKey({ type, hour, logId, partition, first, last }: FileRange, bytes: Buffer): string {
  const name = [logId, partition, digits(first), digits(last), hashOf(bytes)].join('-')
  return `${type}/${hour.replace('T', '/')}-${name}.avro`
}

/** Where the bytes of a record that cannot be in an Avro file are kept. */
export function rejectKey({ type, logId, partition, first }: FileRange, bytes: Buffer): string {
  return `${rejectFolder}${type}/${[logId, partition, digits(first), hashOf(bytes)].join('-')}.json`
}

export const rejectFolder = 'rejected/'

const keyPattern = /^(\w+)\/(\d{4}-\d\d-\d\d)\/(\d\d)-([0-9a-f]+)-(\d+)-(\d+)-(\d+)-([0-9a-f]{32})\.avro$/

function parseKey(object: StoredObject): ArchiveFile | undefined {
  const [, type, day, hour, logId, partition, first, last, hash] = keyPattern.exec(object.key) ?? []
  if (!isEventType(type)) return undefined
  const range = { partition: Number(partition), first: Number(first), last: Number(last) }
  return { ...object, type, hour: `${day}T${hour}`, logId: logId!, ...range, hash: hash! }
}

/** What a store holds, sorted by key. `strays` are Avro files that are not named as archive files are. */
export async function listArchive(store: ObjectStore) {
  const files: ArchiveFile[] = []
  const rejects: string[] = []
  const strays: string[] = []
  for await (const object of store.list()) {
    const file = parseKey(object)
    if (file) files.push(file)
    else if (object.key.startsWith(rejectFolder)) rejects.push(object.key)
    else if (object.key.endsWith('.avro')) strays.push(object.key)
  }
  return {
    files: files.sort((a, b) => (a.key < b.key ? -1 : 1)),
    rejects: rejects.sort(),
    strays: strays.sort(),
  }
}
