import { pause } from './retry.ts'

/**
 * Asks `isDone` until it says yes or `signal` aborts, and returns its last answer. It always asks once.
 *
 * A short wait ends promptly, and a long one costs little. Between two looks it rests for a fiftieth of the time waited
 * so far, or for up to a tenth of it where looks are slow, and for a second at most.
 */
export async function waitUntil(
  isDone: () => Promise<boolean | undefined>,
  signal?: AbortSignal,
): Promise<boolean> {
  const started = performance.now()
  do {
    const asked = performance.now()
    if (await isDone()) return true
    const [looked, waited] = [performance.now() - asked, performance.now() - started]
    await pause(Math.min(5 + waited / 50 + Math.min(2 * looked, waited / 10), 1000), signal)
  } while (!signal?.aborted)
  return false
}
