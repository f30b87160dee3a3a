import avro from 'avsc'
import type { Event, EventType } from './events.ts'
import { Hex, quickerTypes } from './quick-types.ts'
import { perVersion } from './versions.ts'

export const avroType = perVersion((schema) =>
  avro.Type.forSchema(schema as avro.Schema, {
    logicalTypes: { 'object-id': Hex, 'event-id': Hex },
    typeHook: quickerTypes,
    omitRecordMethods: true,
  }),
)

/**
 * Decodes a block that revtap wrote or that passed `checkEvent`. Other bytes can exhaust avsc's heap.
 * The events of an older `version` lack the fields that were added since.
 */
export function* decodeBlock<T extends EventType>(
  type: T,
  block: Buffer,
  version?: number,
): Generator<Event<T>> {
  for (let position = 0; position < block.length;) {
    const read: { value: object; offset: number } = avroType(type, version).decode(block, position)
    if (read.offset < 0) throw new Error(`a block of ${type} events is cut short`)
    yield { type, ...read.value } as Event<T>
    position = read.offset
  }
}
