import { createHash } from 'node:crypto'

/** The id of the event that these facts identify: the same on every delivery. */
export function eventId(...facts: (string | number | null)[]): string {
  return createHash('sha256').update(JSON.stringify(facts)).digest('hex').slice(0, 32)
}

/** The id of a push. It starts with the push's time, so ids sort by time. */
export function pushId(time: number, ...facts: string[]): string {
  return time.toString(16).padStart(12, '0') + eventId(...facts).slice(12)
}
