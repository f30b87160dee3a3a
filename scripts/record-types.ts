// The TypeScript types of the .avsc files.
import { readdirSync, readFileSync } from 'node:fs'
import { type AvroSchema, expand, type RecordSchema } from '../schemas/avro-schema.ts'

const declarations: string[] = []
const comment = (doc?: string) => (doc ? `/** ${doc} */\n` : '')

function typeOf(schema: AvroSchema): string {
  const node = expand(schema)
  switch (node.type) {
    case 'optional':
      return `${typeOf(node.value)} | null`
    case 'enum':
      return node.symbols.map((symbol) => `'${symbol}'`).join(' | ')
    case 'array':
      return `${typeOf(node.items)}[]`
    case 'map':
      return `Record<string, ${typeOf(node.values)}>`
    case 'record': {
      const fields = node.fields.map((field) => {
        const mark = 'default' in field ? '?' : ''
        return `${comment(field.doc)}${field.name}${mark}: ${typeOf(field.type)}`
      })
      declarations.push(`${comment(node.doc)}export interface ${node.name} {\n${fields.join('\n')}\n}`)
      return node.name
    }
    case 'string':
    case 'bytes': // every bytes field is an id, which is hex outside Avro
      return 'string'
    case 'boolean':
      return 'boolean'
    default:
      return 'number'
  }
}

export function recordTypes(): string {
  for (const file of readdirSync('schemas').sort()) {
    if (file.endsWith('.avsc')) typeOf(JSON.parse(readFileSync(`schemas/${file}`, 'utf8')) as RecordSchema)
  }
  const header = '// Generated from the .avsc files by `npm run generate`. Do not edit.'
  return [header, ...declarations].join('\n\n')
}
