// Shifts this process's wall clock by the milliseconds in a file. Timers run on as they do when a real clock is set.
import { readFileSync } from 'node:fs'
import { performance } from 'node:perf_hooks'
import { env } from 'node:process'

let offset = 0
let readAt = -Infinity
const realNow = Date.now

Date.now = () => {
  if (performance.now() - readAt > 20) {
    offset = Number(readFileSync(env.CLOCK_OFFSET_FILE, 'utf8'))
    readAt = performance.now()
  }
  return realNow() + offset
}

globalThis.Date = new Proxy(Date, {
  construct: (real, args, target) => Reflect.construct(real, args.length > 0 ? args : [Date.now()], target),
})
