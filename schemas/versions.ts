// Every released version of each event's schema, and the one place where older events become current ones.
// At a release, copy each schema whose version was raised to released/TYPE.VERSION.avsc, and list it here.
import avro from 'avsc'
import { type EventType, parseSchema, schemas } from './events.ts'
import audit1 from './released/audit.1.avsc?raw'
import commit1 from './released/commit.1.avsc?raw'
import commit2 from './released/commit.2.avsc?raw'
import commit3 from './released/commit.3.avsc?raw'
import custom1 from './released/custom.1.avsc?raw'
import membership1 from './released/membership.1.avsc?raw'
import membership2 from './released/membership.2.avsc?raw'
import refState1 from './released/ref_state.1.avsc?raw'
import refState2 from './released/ref_state.2.avsc?raw'
import refState3 from './released/ref_state.3.avsc?raw'
import refUpdate1 from './released/ref_update.1.avsc?raw'
import refUpdate2 from './released/ref_update.2.avsc?raw'
import setting1 from './released/setting.1.avsc?raw'

/** The text of each released schema, from version 1 on. */
export const releasedSchemas: Record<EventType, string[]> = {
  audit: [audit1],
  commit: [commit1, commit2, commit3],
  custom: [custom1],
  membership: [membership1, membership2],
  ref_state: [refState1, refState2, refState3],
  ref_update: [refUpdate1, refUpdate2],
  setting: [setting1],
}

export const isKnownVersion = (type: EventType, version: number) =>
  Number.isInteger(version) && version >= 1 && version <= schemas[type].version

/** Makes something from a schema on first use, once for each type and version. The default version is the current. */
export function perVersion<T>(make: (schema: (typeof schemas)[EventType], type: EventType) => T) {
  const made: { [Type in EventType]?: T[] } = {}
  return (type: EventType, version = schemas[type].version): T =>
    ((made[type] ??= [])[version] ??= make(schemaOf(type, version), type))
}

function schemaOf(type: EventType, version: number) {
  if (!isKnownVersion(type, version)) throw new Error(`this revtap knows no version ${version} of ${type}`)
  return version === schemas[type].version ? schemas[type] : parseSchema(releasedSchemas[type][version - 1]!)
}

/** Without revtap's logical types, so that ids stay bytes on their way through. */
export const plainType = perVersion((schema) =>
  avro.Type.forSchema(schema as avro.Schema, { omitRecordMethods: true }),
)

const resolver = perVersion(({ version }, type) => plainType(type).createResolver(plainType(type, version)))

/** Gives a checked batch in the current version of its schema. One that has it already is returned as it is. */
export function upgrade<T extends { type: EventType; version: number; block: Buffer }>(batch: T): T {
  const { type, version, block } = batch
  if (version === schemas[type].version) return batch
  const current = plainType(type)
  const events: Buffer[] = []
  for (let position = 0; position < block.length;) {
    const read: { value: unknown; offset: number } = current.decode(block, position, resolver(type, version))
    if (read.offset < 0) throw new Error(`a block of ${type} events is cut short`)
    events.push(current.toBuffer(read.value))
    position = read.offset
  }
  return { ...batch, version: schemas[type].version, block: Buffer.concat(events) }
}
