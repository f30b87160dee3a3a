import { pause } from '../../runtime/retry.ts'
import { Progress, type Select, wholeServer } from './state.ts'

/**
 * Waits until the models have all the facts that had landed before the call, or until `signal` aborts. `behind`
 * lists those that still do not. With `keys`, it waits only for those repositories.
 */
export async function waitForModel(select: Select, signal: AbortSignal, keys?: string[]) {
  const asked = keys && new Set([...keys, wholeServer])
  const started = performance.now()
  let progress = await Progress.read(select, keys)
  for (const { clock } = progress; ; progress = await Progress.read(select, keys)) {
    const behind = progress.behind(clock).filter((key) => asked?.has(key) ?? true)
    if (behind.length === 0 || signal.aborted) return { progress, behind }
    await pause(Math.min(25 + (performance.now() - started) / 20, 1000), signal)
  }
}
