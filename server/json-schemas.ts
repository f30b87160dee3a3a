// JSON Schemas for /openapi.json: short ways to write them, and those that follow from other definitions.
import type { ColumnType, Question } from '../queries/catalog.ts'
import type { OptionDefinition } from '../queries/options.ts'
import type { JsonSchema } from './openapi.ts'
import { type AvroSchema, expand } from '../schemas/avro-schema.ts'
import { type EventType, schemas } from '../schemas/events.ts'

export const text = { type: 'string' }
export const number = { type: 'number' }
export const flag = { type: 'boolean' }
export const time = { type: 'string', format: 'date-time' }
export const listOf = (items: JsonSchema) => ({ type: 'array', items })
export const orNull = (schema: JsonSchema) => ({ anyOf: [schema, { type: 'null' }] })
export const object = (properties: Record<string, JsonSchema> = {}, required: string[] = []) => ({
  type: 'object',
  properties,
  ...(required.length > 0 && { required }),
})
export const rowsOf = (columns: Record<string, JsonSchema>, more: Record<string, JsonSchema> = {}) =>
  object({ rows: listOf(object(columns)), ...more }, ['rows'])

const mapValues = <T>(values: Record<string, T>, toSchema: (value: T) => JsonSchema) =>
  Object.fromEntries(Object.entries(values).map(([name, value]) => [name, toSchema(value)]))

function fromAvro(schema: AvroSchema): JsonSchema {
  const node = expand(schema)
  switch (node.type) {
    case 'optional':
      return orNull(fromAvro(node.value))
    case 'enum':
      return { ...text, enum: node.symbols }
    case 'array':
      return listOf(fromAvro(node.items))
    case 'map':
      return { type: 'object', additionalProperties: fromAvro(node.values) }
    case 'record': {
      const properties = node.fields.map(
        ({ name, type, doc }) => [name, { ...fromAvro(type), description: doc }] as const,
      )
      const required = node.fields.filter((field) => !('default' in field)).map(({ name }) => name)
      return {
        ...object(Object.fromEntries(properties), required),
        description: node.doc,
        additionalProperties: false,
      }
    }
    case 'bytes':
      return { ...text, pattern: '^[0-9a-f]+$' }
    default: {
      const { type, logicalType, ...bounds } = node
      return {
        type: { string: 'string', int: 'integer', long: 'integer', double: 'number' }[type],
        ...bounds,
      }
    }
  }
}

/** An event as it is posted. A custom one gives its time as text, and leaves `received` to the collector. */
export function eventSchema(type: EventType): JsonSchema {
  const fields = schemas[type].fields.filter(({ name }) => type !== 'custom' || name !== 'received')
  const { properties, required, ...rest } = fromAvro({ ...schemas[type], fields }) as ReturnType<
    typeof object
  >
  const version = { type: 'integer', minimum: 1, maximum: schemas[type].version, default: 1 }
  const own = { type: { const: type }, version, ...properties, ...(type === 'custom' && { timestamp: time }) }
  return { ...rest, title: type, ...object(own, ['type', ...required!]) }
}

function optionSchema(option: OptionDefinition): JsonSchema {
  const { type, description, choices, minimum, maximum, repeats } = option
  const kind = type === 'flag' ? flag : type === 'number' ? number : text
  const value = { ...kind, enum: choices, minimum, maximum }
  return {
    ...(repeats ? listOf(value) : value),
    default: option.default,
    description: type === 'file' ? `${description} (its text, not its name)` : description,
  }
}

const columnSchemas: Record<ColumnType, JsonSchema> = {
  text,
  commit: text,
  time,
  number,
  percent: number,
  flag,
  list: listOf(text),
  table: listOf(object()),
}

export const answerOf = (columns: Record<string, JsonSchema> = {}) =>
  rowsOf(columns, { columns: listOf(object({ name: text, type: text })), notices: listOf(text) })

/** A question's options, as a query and as a body, and its answer. */
export function questionSchemas({ options, columns }: Question) {
  const required = Object.keys(options).filter((name) => options[name]!.argument)
  return {
    query: mapValues(options, (option) => ({ ...optionSchema(option), required: option.argument })),
    body: object(mapValues(options, optionSchema), required),
    answer: answerOf(mapValues(columns, (type) => orNull(columnSchemas[type]))),
  }
}
