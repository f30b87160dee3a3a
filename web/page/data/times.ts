// Times as the page shows them: in the zone that the bar names, or else in the viewer's.
import { timeIn } from '../../../queries/time.ts'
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
