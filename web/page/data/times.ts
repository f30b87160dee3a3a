// Times as the page shows them: in the zone that the bar names, or else in the viewer's.
import { parsePeriod, parseTime, timeIn } from '../../../queries/time.ts'
import { presentScope, zoneOf } from './route.ts'

type Time = string | number | Date

export const presentZone = () => zoneOf(presentScope())

/** As "2026-03-31 14:05". The frame names the zone, once for the whole screen. */
export const timeText = (time: Time, zone = presentZone()) =>
  Number.isNaN(new Date(time).getTime())
    ? String(time)
    : timeIn(new Date(time), zone).slice(0, 16).replace('T', ' ')

/** As "2026-03-31". */
export const dayText = (time: Time, zone = presentZone()) => timeText(time, zone).slice(0, 10)

/** As "14:05 Europe/Berlin", for a sentence about today. */
export const clockText = (time: Time) => `${timeText(time).slice(11)} ${presentZone()}`

/** An end of a range of dates, as people say it. The URL's `until` is not included, so this gives the day before it. */
export function boundText(params: URLSearchParams, bound: 'since' | 'until'): string {
  const [text, zone] = [params.get(bound) ?? '', zoneOf(params)]
  const time = /^\d{4}/.test(text) && parseTime(text, new Date(), 'back', zone)
  if (!(time instanceof Date) || dayText(+time - 1, zone) === dayText(time, zone)) return text
  return dayText(bound === 'since' ? time : +time - 1, zone)
}

/** The `until` that includes all of this day, or of this month or quarter. A time of day or a span stays as it is. */
export function untilAfter(last: string): string {
  const period = parsePeriod(last)
  return typeof period === 'string' ? last : dayText(period.until, 'UTC')
}

/** This month, quarter and year and the ones before, each with the name that `period` takes. */
export function recentPeriods(zone: string): [name: string, words: string][] {
  const [year, month] = dayText(Date.now(), zone).split('-').map(Number) as [number, number]
  return Object.entries({ month: 1, quarter: 3, year: 12 }).flatMap(([unit, months]) =>
    ['this', 'last'].map((which, back): [string, string] => {
      const within = new Date(Date.UTC(year, month - 1 - back * months))
      const name = within.toISOString().slice(0, unit === 'month' ? 7 : 4)
      return [
        unit === 'quarter' ? `${name}-Q${Math.floor(within.getUTCMonth() / 3) + 1}` : name,
        `${which} ${unit}`,
      ]
    }),
  )
}

const wholeDays = /(\d{4}-\d\d-\d\d)T00:00Z? to (\d{4}-\d\d-\d\d)T00:00Z?/g
const instant = /\b(\d{4}-\d\d-\d\d)T(\d\d:\d\d)(?::[\d.]+)?(Z?)\b/g

/** A notice with its times written as on the rest of the page, and its ranges of days with their last day. */
export const withPageTimes = (notice: string) =>
  notice
    .replace(
      wholeDays,
      (_, first: string, after: string) => `${first} to ${dayText(Date.parse(after) - 1, 'UTC')}`,
    )
    .replace(instant, (time, day: string, clock: string, isUtc: string) =>
      isUtc ? timeText(time) : `${day} ${clock}`,
    )
