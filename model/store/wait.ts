import { waitUntil } from '../../runtime/tasks/wait.ts'
import { watchPublications } from './publications.ts'
import { findStale } from './stale.ts'
import { Progress, type Select } from './state.ts'

/**
 * Waits until the models have all the facts that had landed before the call, or until `signal` aborts. `behind`
 * lists those that still do not. With `keys`, it waits only for those repositories. `selectFirst` takes the first look.
 */
export async function waitForModel(
  select: Select,
  signal: AbortSignal,
  keys?: string[],
  selectFirst = select,
) {
  let first: Progress | undefined
  let last!: { progress: Progress; behind: string[] }
  let mayHaveChanged = () => true
  await waitUntil(async () => {
    if (!mayHaveChanged()) return false
    mayHaveChanged = watchPublications()
    const progress = await Progress.read(first ? select : selectFirst, keys)
    first ??= progress
    last = { progress, behind: progress.behind(first) }
    return last.behind.length === 0
  }, signal)
  return last
}

/** The same for every repository, of which it reads only those that are out of date. Returns the keys that still are. */
export async function waitForFleet(select: Select, signal: AbortSignal): Promise<string[]> {
  const keys = (await findStale(select)).map(({ key }) => key)
  return keys.length === 0 ? [] : (await waitForModel(select, signal, keys)).behind
}
