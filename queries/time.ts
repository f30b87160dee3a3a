import { UsageError } from '../runtime/errors.ts'
import { earliestTime, latestTime } from '../schemas/events.ts'

const iso =
  /^(\d{4})(?:-(\d\d)(?:-(\d\d)(?:[T ](\d\d:\d\d)(:\d\d(?:\.\d+)?)? ?(Z|UTC|[+ -]\d\d(?::?\d\d)?)?)?)?)?$/i
const span = /^(\d+) ?(min|h|d|w|mo|y|(?:minute|hour|day|week|month|year)s?)(?: ago)?$/i
const minutesIn: Record<string, number> = { mi: 1, h: 60, d: 1440, w: 10_080 }

/** Reads an ISO date, in UTC unless it names a zone, or a span back from `now`. */
export function parseTime(option: string, text: string, now = new Date()): Date {
  const refuse = (reason: string) => new UsageError(`--${option} "${text}" ${reason}`)
  const time = fromIso(text.trim()) ?? fromSpan(text.trim(), now)
  if (!time) {
    if (/^\d+ ?m$/i.test(text)) throw refuse('is ambiguous: write min for minutes, or mo for months')
    if (/^\d\d?[-/.]\d\d?[-/.]\d+/.test(text)) {
      throw refuse('is ambiguous, as the day or the month may come first: write YYYY-MM-DD')
    }
    throw refuse('is no time: write 2026-01-31, 2026-01-31T09:30:00Z or a span such as 36h, 2w, 6mo or 1y')
  }
  if (!(time.getTime() >= earliestTime && time.getTime() <= latestTime)) {
    throw refuse('is not a date of the calendar between 1900 and 2299')
  }
  return time
}

function fromIso(text: string): Date | undefined {
  const [, year, month = '01', day = '01', clock = '00:00', seconds = '', zone = 'Z'] = iso.exec(text) ?? []
  if (!year) return undefined
  const date = `${year}-${month}-${day}`
  if (new Date(date).getUTCDate() !== Number(day)) return new Date(NaN) // Date rolls 30 February over
  // In a URL, an offset's "+" arrives as a space.
  const digits = zone.replace(/\D/g, '').padEnd(4, '0')
  const offset = `${zone.startsWith('-') ? '-' : '+'}${digits.slice(0, 2)}:${digits.slice(2)}`
  return new Date(`${date}T${clock}${seconds}${offset}`)
}

function fromSpan(text: string, now: Date): Date | undefined {
  const [, digits, unit] = span.exec(text.toLowerCase()) ?? []
  if (!unit) return undefined
  const minutes = minutesIn[unit.slice(0, unit.startsWith('m') ? 2 : 1)]
  if (minutes) return new Date(now.getTime() - Number(digits) * minutes * 60_000)
  const time = new Date(now)
  time.setUTCMonth(now.getUTCMonth() - Number(digits) * (unit.startsWith('y') ? 12 : 1))
  if (time.getUTCDate() !== now.getUTCDate()) time.setUTCDate(0) // that month is shorter
  return time
}
