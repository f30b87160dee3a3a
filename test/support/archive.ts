// Reads an archive as a stranger would: plain files and a stock Avro decoder, with nothing of revtap's.
import { createReadStream, existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import avro from 'avsc'

const namePattern = /^(\w+)\/([\d-]{10})\/(\d\d)-(\w+)-(\d+)-(\d+)-(\d+)-\w+\.avro$/

/** The files below a folder, which may be where the S3 server keeps its objects. */
export function archiveFiles(folder) {
  return (existsSync(folder) ? readdirSync(folder, { recursive: true }) : []).sort().flatMap((name) => {
    const [, type, day, hour, log, partition, first, last] = namePattern.exec(name) ?? []
    if (!type) return []
    const range = { partition: Number(partition), first: Number(first), last: Number(last) }
    return { name, path: join(folder, name), type, hour: `${day}T${hour}`, log, ...range }
  })
}

export const recordsOf = (file) => createReadStream(file.path).pipe(new avro.streams.BlockDecoder()).toArray()

/** The records of one type, each once however often it was delivered, with ids in hex. */
export async function archivedRecords(folder, type) {
  function hexIds(key, value) {
    return Buffer.isBuffer(this[key]) ? this[key].toString('hex') : value
  }
  const distinct = new Set()
  for (const file of archiveFiles(folder).filter((file) => file.type === type)) {
    for (const record of await recordsOf(file)) distinct.add(JSON.stringify(record, hexIds))
  }
  return [...distinct].map((record) => JSON.parse(record))
}

/** One long field of an event, put together from the event's parts. */
export function joined(parts, field) {
  const slices = parts.toSorted((a, b) => a.part - b.part).map((part) => part[field])
  return typeof slices[0] === 'string' ? slices.join('') : slices.flat()
}
