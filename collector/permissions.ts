// What a token may send. One limited to some repositories can change no answer about another.
import { HttpError, TooNew } from '../runtime/errors.ts'
import type { Caller } from '../runtime/http-server.ts'
import { type Event, type EventType, InvalidEvent } from '../schemas/events.ts'
import { firstName, nameFault } from '../schemas/repo-key.ts'
import { type SettingKind, settingKinds } from '../schemas/settings.ts'

/** Other tokens may send any event of the other types, which saves decoding them. */
export const needsPermission = (caller: Caller, type: EventType) =>
  caller.repos !== null || type === 'setting'

export function checkPermission(caller: Caller, event: Event): void {
  if (event.type === 'setting') checkSetting(caller, event)
  if (caller.repos === null) return
  if (event.type === 'membership' && event.home) {
    throw new HttpError(403, "a token limited to some repositories cannot refer to another one's commits")
  }
  checkCovers(caller, event.type === 'custom' ? event.dimensions?.repo : firstName(event.repo_key ?? ''))
}

function checkSetting(caller: Caller, { kind, repo_key, value }: Event<'setting'>): void {
  if (!Object.hasOwn(settingKinds, kind)) throw new TooNew(`the setting ${JSON.stringify(kind)}`)
  if (caller.role !== 'admin' && (settingKinds[kind as SettingKind] === 'admin' || !repo_key)) {
    throw new HttpError(403, `the setting ${JSON.stringify(kind)} needs an admin token`)
  }
  if (kind !== 'name' || typeof value !== 'string') return
  const fault = nameFault(value)
  if (fault) throw new InvalidEvent(`is no name for a repository: ${fault}`, ['value'])
  checkCovers(caller, value)
}

function checkCovers(caller: Caller, name: string | undefined): void {
  if (name && caller.covers(name)) return
  const subject = name ? `the repository ${JSON.stringify(name)}` : 'an event without a `repo` dimension'
  throw new HttpError(
    403,
    `this token is limited to ${JSON.stringify(caller.repos)}, which does not cover ${subject}`,
  )
}
