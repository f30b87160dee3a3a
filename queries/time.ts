// Times and calendar periods as users type them, in a time zone. The page uses this too.
//
// Calendars are worked out in wall time: a Date whose UTC fields are what the zone's clocks show. So April in Berlin is
// from 1 April to 1 May in wall time, and only those two ends are turned into instants, 22:00 UTC on the days before.
import { parseIsoTime } from '../runtime/text/parse.ts'
import { earliestTime, latestTime } from '../schemas/time-range.ts'

const [hour, day] = [3_600_000, 86_400_000]
const span = /^(\d+) ?(min|h|d|w|mo|y|(?:minute|hour|day|week|month|year)s?)(?: ago)?$/i
const minutesIn: Record<string, number> = { mi: 1, h: 60, d: 1440, w: 10_080 }

export interface Period {
  since: Date
  /** It is not included. */
  until: Date
}

/** The usual spelling of a zone's name, if it is one. Abbreviations are none: CST and IST each stand for several zones. */
export function zoneNamed(text: string): string | undefined {
  const name = text.trim().replaceAll(' ', '_')
  if (/^(UTC|GMT|Z)$/i.test(name)) return 'UTC'
  if (!name.includes('/') || /^SystemV/i.test(name)) return undefined
  try {
    return new Intl.DateTimeFormat('en', { timeZone: name }).resolvedOptions().timeZone
  } catch {
    return undefined
  }
}

const offsetFormats = new Map<string, Intl.DateTimeFormat>()

/** How many milliseconds the zone's clocks are ahead of UTC at an instant. */
function offsetAt(time: number, timeZone: string): number {
  if (timeZone === 'UTC' || !(Math.abs(time) < 2 * latestTime)) return 0
  if (!offsetFormats.has(timeZone))
    offsetFormats.set(timeZone, new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' }))
  const [, sign, hours = 0, minutes = 0, seconds = 0] =
    /GMT([-−+])(\d+):(\d+)(?::(\d+))?/.exec(offsetFormats.get(timeZone)!.format(time)) ?? []
  return (sign === '+' ? 1000 : -1000) * (3600 * Number(hours) + 60 * Number(minutes) + Number(seconds))
}

const wallTime = (time: Date, zone: string) => new Date(time.getTime() + offsetAt(time.getTime(), zone))

/** Of a wall time that comes twice it gives the first. One that the clocks skip is read by the offset before. */
function instantOf(wall: Date, zone: string): Date {
  const [before, after] = [-day, day].map((step) => wall.getTime() - offsetAt(wall.getTime() + step, zone))
  const shows = (time: number) => time + offsetAt(time, zone) === wall.getTime()
  return new Date(!shows(before!) && shows(after!) ? after! : before!)
}

const lengths = { day: [0, 1], week: [0, 7], month: [1, 0], quarter: [3, 0], year: [12, 0] } as const
type Unit = keyof typeof lengths

/** The first day of the unit that is `count` later than the one that begins on this day. */
function added(wall: Date, unit: Unit, count = 1): Date {
  const [months, days] = lengths[unit]
  return new Date(
    Date.UTC(wall.getUTCFullYear(), wall.getUTCMonth() + count * months, wall.getUTCDate() + count * days),
  )
}

/** When the hour, day, week, month, quarter or year ends that begins at `start`. */
export const endOf = (start: Date, unit: string, zone = 'UTC') =>
  unit in lengths
    ? instantOf(added(wallTime(start, zone), unit as Unit), zone)
    : new Date(start.getTime() + hour)

/** The first day of a calendar period, in wall time. It is an invalid date if the calendar has no such period. */
function calendarPeriod(text: string): { first: Date; unit: Unit } | undefined {
  const [, digits, quarter, week] = /^(\d{4})[- ]?(?:Q(\d)|W(\d\d?))$/i.exec(text) ?? []
  const year = new Date(`${digits}-01-01`)
  if (quarter)
    return {
      first: added(year, 'quarter', /[1-4]/.test(quarter) ? Number(quarter) - 1 : NaN),
      unit: 'quarter',
    }
  if (week) {
    // A week belongs to the year that its Thursday is in.
    const thursday = added(year, 'day', ((11 - year.getUTCDay()) % 7) + 7 * (Number(week) - 1))
    const isOfYear = thursday.getUTCFullYear() === year.getUTCFullYear()
    return { first: added(thursday, 'day', isOfYear ? -3 : NaN), unit: 'week' }
  }
  if (!/^\d{4}(-\d\d){0,2}$/.test(text)) return undefined
  const unit = (['year', 'month', 'day'] as const)[text.split('-').length - 1]!
  return { first: new Date(parseIsoTime(text)!.time), unit }
}

const isInRange = (time: Date) => time.getTime() >= earliestTime && time.getTime() <= latestTime

/** Reads a year, quarter, month, ISO week or day. Else it returns what is wrong. */
export function parsePeriod(text: string, zone = 'UTC'): Period | string {
  const period = calendarPeriod(text.trim())
  if (!period) return 'is not a period: write 2026, 2026-Q2, 2026-03, 2026-W14 or 2026-03-31'
  const [since, until] = [instantOf(period.first, zone), instantOf(added(period.first, period.unit), zone)]
  return isInRange(since) && isInRange(until)
    ? { since, until }
    : 'is not a period of the calendar between 1900 and 2299'
}

/**
 * Reads an ISO date or time, which is in `zone` unless it names one, the start of a calendar period, milliseconds since
 * 1970, or a span from `now`. Else it returns what is wrong.
 */
export function parseTime(
  text: string,
  now = new Date(),
  direction: 'back' | 'ahead' = 'back',
  zone = 'UTC',
): Date | string {
  const iso = parseIsoTime(text)
  const wall = iso ? new Date(iso.time) : calendarPeriod(text.trim())?.first
  const time = wall
    ? instantOf(wall, iso?.zone ? 'UTC' : zone)
    : (fromMilliseconds(text.trim()) ?? fromSpan(text.trim(), now, direction))
  if (time === undefined) {
    if (/^\d{9,10}$/.test(text)) return 'looks like seconds since 1970: give milliseconds'
    if (/^\d+ ?m$/i.test(text)) return 'is ambiguous: write min for minutes, or mo for months'
    if (/^\d\d?[-/.]\d\d?[-/.]\d+/.test(text)) {
      return 'is ambiguous, as the day or the month may come first: write YYYY-MM-DD'
    }
    return 'is not a time: write 2026-01-31, 2026-01-31T09:30:00Z or a span such as 36h, 2w, 6mo or 1y'
  }
  return isInRange(time) ? time : 'is not a date of the calendar between 1900 and 2299'
}

/** A shorter number may be seconds, or a date such as 20260131, and would in silence be a time in 1970. */
const fromMilliseconds = (text: string) => (/^\d{11,}$/.test(text) ? new Date(Number(text)) : undefined)

function fromSpan(text: string, now: Date, direction: 'back' | 'ahead'): Date | undefined {
  const [, digits, unit] = span.exec(text.toLowerCase()) ?? []
  if (!unit) return undefined
  const back = Number(digits) * (direction === 'back' || /ago$/i.test(text) ? 1 : -1)
  const minutes = minutesIn[unit.slice(0, unit.startsWith('m') ? 2 : 1)]
  if (minutes) return new Date(now.getTime() - back * minutes * 60_000)
  const time = new Date(now)
  time.setUTCMonth(now.getUTCMonth() - back * (unit.startsWith('y') ? 12 : 1))
  if (time.getUTCDate() !== now.getUTCDate()) time.setUTCDate(0) // That month has no such day, so its last is taken.
  return time
}

/** The period that ends where this one begins. It has as many whole months, or else whole days, or else the same length. */
export function periodBefore({ since, until }: Period, zone = 'UTC'): Period {
  const [from, to] = [added(wallTime(since, zone), 'day', 0), added(wallTime(until, zone), 'day', 0)]
  const monthOf = (wall: Date) => 12 * wall.getUTCFullYear() + wall.getUTCMonth()
  let start = new Date(2 * since.getTime() - until.getTime())
  if (+instantOf(from, zone) === +since && +instantOf(to, zone) === +until) {
    const isMonths = from.getUTCDate() === 1 && to.getUTCDate() === 1
    const first = isMonths ? added(from, 'month', monthOf(from) - monthOf(to)) : new Date(2 * +from - +to)
    start = instantOf(first, zone)
  }
  return { since: new Date(Math.max(start.getTime(), earliestTime + day)), until: since }
}

/** The last quarter that had ended by this time, with its name, such as 2026-Q2. */
export function lastFullQuarter(time: Date, zone = 'UTC'): Period & { name: string } {
  const wall = wallTime(time, zone)
  const first = new Date(Date.UTC(wall.getUTCFullYear(), 3 * Math.floor(wall.getUTCMonth() / 3) - 3))
  return {
    name: `${first.getUTCFullYear()}-Q${first.getUTCMonth() / 3 + 1}`,
    since: instantOf(first, zone),
    until: instantOf(added(first, 'quarter'), zone),
  }
}

/** An instant to the minute, for a notice. */
export const timeIn = (time: Date, zone = 'UTC') =>
  wallTime(time, zone).toISOString().slice(0, 16) + (zone === 'UTC' ? 'Z' : '')
