// Avro container files, put together from blocks that are already encoded.
import avro from 'avsc'
import { type EventType, schemas } from './events.ts'

const header = avro.Type.forSchema({
  type: 'record',
  name: 'Header',
  fields: [
    { name: 'magic', type: { type: 'fixed', name: 'Magic', size: 4 } },
    { name: 'meta', type: { type: 'map', values: 'string' } },
    { name: 'sync', type: { type: 'fixed', name: 'Sync', size: 16 } },
  ],
})
const long = avro.Type.forSchema('long')

// Fixed, so that the same records always give the same file.
const sync = Buffer.from('9d3c5be1a47f0862c5d81e7b30f6a94e', 'hex')

export function containerHeader(type: EventType, codec: 'null' | 'deflate'): Buffer {
  const meta = { 'avro.schema': JSON.stringify(schemas[type]), 'avro.codec': codec }
  return header.toBuffer({ magic: Buffer.from('Obj\x01'), meta, sync })
}

/** The pieces of one block. `bytes` holds `count` events, compressed as the header says. */
export function containerBlock(count: number, bytes: Buffer): Buffer[] {
  return [long.toBuffer(count), long.toBuffer(bytes.length), bytes, sync]
}
