/** The part of Avro's schema language that the .avsc files use, with the bounds that revtap adds to it. */
export type AvroSchema =
  Primitive | Annotated | EnumSchema | ArraySchema | MapSchema | RecordSchema | Optional

type Primitive = 'boolean' | 'string' | 'bytes' | 'int' | 'long' | 'double'
type Optional = ['null', AvroSchema]

export interface Annotated {
  type: Primitive
  logicalType?: 'object-id' | 'event-id' | 'timestamp-millis' | 'timestamp-micros'
  minimum?: number
  maximum?: number
  minLength?: number
  maxLength?: number
}

interface EnumSchema {
  type: 'enum'
  name: string
  symbols: string[]
}

interface ArraySchema {
  type: 'array'
  items: AvroSchema
}

interface MapSchema {
  type: 'map'
  values: AvroSchema
}

export interface RecordSchema {
  type: 'record'
  name: string
  doc?: string
  fields: { name: string; type: AvroSchema; doc?: string; default?: unknown }[]
}

/** Gives every schema node the form `{ type, ... }`, so that code that walks a schema needs a single `switch`. */
export function expand(schema: AvroSchema) {
  if (Array.isArray(schema)) return { type: 'optional' as const, value: schema[1] }
  return typeof schema === 'string' ? ({ type: schema } as Annotated) : schema
}
