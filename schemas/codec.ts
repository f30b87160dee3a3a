import avro from 'avsc'
import { type Event, type EventType, schemas } from './events.ts'
import { Hex, quickerTypes } from './quick-types.ts'

const compiled = new Map<EventType, avro.Type>()

export function avroType(type: EventType): avro.Type {
  let found = compiled.get(type)
  if (!found) {
    const options = {
      logicalTypes: { 'object-id': Hex, 'event-id': Hex },
      typeHook: quickerTypes,
      omitRecordMethods: true,
    }
    found = avro.Type.forSchema(schemas[type] as avro.Schema, options)
    compiled.set(type, found)
  }
  return found
}

/** Decodes a block that revtap wrote or that passed `checkEvent`. Other bytes can exhaust avsc's heap. */
export function* decodeBlock<T extends EventType>(type: T, block: Buffer): Generator<Event<T>> {
  for (let position = 0; position < block.length;) {
    const read: { value: object; offset: number } = avroType(type).decode(block, position)
    if (read.offset < 0) throw new Error(`a block of ${type} events is cut short`)
    yield { type, ...read.value } as Event<T>
    position = read.offset
  }
}
