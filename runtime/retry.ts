import { setTimeout } from 'node:timers/promises'

/** Sleeps, and wakes early, without an error, when `signal` aborts. */
export const pause = (milliseconds: number, signal?: AbortSignal) =>
  setTimeout(milliseconds, undefined, { signal }).catch(() => {})

/** How long to wait after `failures` failures in a row: from 0.1 s, doubling up to 5 s, with jitter. */
export const backoff = (failures: number) =>
  Math.min(100 * 2 ** (failures - 1), 5000) * (0.5 + Math.random() / 2)

/**
 * Runs `attempt` until it succeeds. `onFailure` hears of each error, and gives up by throwing.
 * Once `signal` aborts, the last error is thrown.
 */
export async function retry<T>(
  attempt: () => Promise<T>,
  options: { onFailure: (error: unknown, failures: number) => void | Promise<void>; signal?: AbortSignal },
): Promise<T> {
  for (let failures = 1; ; failures++) {
    try {
      return await attempt()
    } catch (error) {
      if (!options.signal?.aborted) await options.onFailure(error, failures)
      await pause(backoff(failures), options.signal)
      if (options.signal?.aborted) throw error
    }
  }
}
