import fc from 'fast-check'
import { expand } from '../../schemas/avro-schema.ts'
import { earliestTime, latestTime } from '../../schemas/time-range.ts'

/** Any valid value of a schema. */
export function valid(schema) {
  const node = expand(schema)
  const hex = (bytes) =>
    fc.uint8Array({ minLength: bytes, maxLength: bytes }).map((id) => Buffer.from(id).toString('hex'))
  return {
    optional: () => fc.option(valid(node.value)),
    record: () => fc.record(Object.fromEntries(node.fields.map((field) => [field.name, valid(field.type)]))),
    array: () => fc.array(valid(node.items), { maxLength: 3 }),
    map: () => fc.dictionary(fc.stringMatching(/^[a-z]{0,5}$/), valid(node.values)),
    enum: () => fc.constantFrom(...node.symbols),
    string: () => fc.string({ unit: 'binary', minLength: node.minLength ?? 0, maxLength: 12 }),
    bytes: () => (node.logicalType === 'event-id' ? hex(16) : fc.oneof(hex(20), hex(32))),
    boolean: () => fc.boolean(),
    int: () => fc.integer({ min: node.minimum, max: node.maximum }),
    long: () => fc.integer({ min: earliestTime, max: latestTime }),
    double: () => fc.double({ noNaN: true, noDefaultInfinity: true }),
  }[node.type]()
}
