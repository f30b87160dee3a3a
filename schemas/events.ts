import audit from './audit.avsc?raw'
import type { RecordSchema } from './avro-schema.ts'
import commit from './commit.avsc?raw'
import custom from './custom.avsc?raw'
import membership from './membership.avsc?raw'
import type { Audit, Commit, Custom, Membership, RefState, RefUpdate, Setting } from './records.ts'
import refState from './ref_state.avsc?raw'
import refUpdate from './ref_update.avsc?raw'
import setting from './setting.avsc?raw'

interface Records {
  audit: Audit
  commit: Commit
  custom: Custom
  membership: Membership
  ref_state: RefState
  ref_update: RefUpdate
  setting: Setting
}

export type EventType = keyof Records
export type Event<T extends EventType = EventType> = { [K in T]: { type: K } & Records[K] }[T]
export type Detail = Commit['detail']

export const parseSchema = (text: string) => JSON.parse(text) as RecordSchema & { version: number }

export const schemas = {
  audit: parseSchema(audit),
  commit: parseSchema(commit),
  custom: parseSchema(custom),
  membership: parseSchema(membership),
  ref_state: parseSchema(refState),
  ref_update: parseSchema(refUpdate),
  setting: parseSchema(setting),
} satisfies Record<EventType, RecordSchema>

export const eventTypes = Object.keys(schemas) as EventType[]

/** The types that a token can send. */
export const sentTypes: EventType[] = eventTypes.filter((type) => type !== 'audit')

/** The types whose latest event wins. A wrong clock is told by the events that came before, so their order matters. */
const timedTypes = ['ref_state', 'setting'] as const
export type TimedType = (typeof timedTypes)[number]

export const hasDecidingTime = (type: EventType): type is TimedType => timedTypes.includes(type as TimedType)

export const isEventType = (name: unknown): name is EventType => eventTypes.includes(name as EventType)

/** An event that can never be stored. */
export class InvalidEvent extends Error {
  constructor(
    readonly reason: string,
    readonly path: (string | number)[] = [],
  ) {
    super(path.length > 0 ? `${path.join('.')} ${reason}` : reason)
  }
}
