import { HttpError } from '../runtime/errors.ts'
import { type EventType, InvalidEvent, schemas } from '../schemas/events.ts'

/** For what only a later revtap knows. The sender keeps such events, so that no field is ever dropped. */
export const tooNew = (what: string) =>
  new HttpError(409, `this collector does not know ${what}: upgrade it, then send again`)

export function checkVersion(type: EventType, version: unknown): void {
  if (!Number.isInteger(version) || (version as number) < 1)
    throw new InvalidEvent('must be a whole number from 1', ['version'])
  if ((version as number) > schemas[type].version)
    throw tooNew(`version ${version as number} of ${type} events`)
}
