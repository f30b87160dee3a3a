// One cause gives one message. A panel that fails alone says why. Panels that fail alike leave that to one message above all.
import { useSyncExternalStore } from 'preact/compat'
import { useLayoutEffect } from 'preact/hooks'
import { groupBy } from '../../../runtime/group.ts'
import type { Loaded } from '../data/api.ts'
import { mayPass } from '../data/refresh.ts'
import { clockText } from '../data/times.ts'
import { ActionButton } from './button.tsx'
import { WithCommands } from './commands.tsx'

interface Failed {
  error: Error
  loaded: Pick<Loaded<unknown>, 'data' | 'dataUpdatedAt' | 'refetch'>
}

/** Those that are on the screen. */
let failures: Failed[] = []
const listeners = new Set<() => void>()

function setFailures(next: Failed[]) {
  failures = next
  listeners.forEach((listener) => listener())
}

function subscribe(listener: () => void) {
  listeners.add(listener)
  return () => void listeners.delete(listener)
}

/** An outage shows in several ways: as no answer, as a late one, or as a proxy's. */
const causeOf = ({ error }: Failed) => (mayPass(error) ? 'an outage' : error.message)

function useSharedCauses(): Map<string, Failed[]> {
  const byCause = groupBy(
    useSyncExternalStore(subscribe, () => failures),
    causeOf,
  )
  return new Map([...byCause].filter(([, alike]) => alike.length > 1))
}

function Message({ alike }: { alike: Failed[] }) {
  const { error } = alike[0]!
  const shownSince = alike.flatMap(({ loaded }) => (loaded.data === undefined ? [] : loaded.dataUpdatedAt))
  return (
    <p role="alert">
      {shownSince.length > 0 && (
        <strong>This is old: it is from {clockText(Math.min(...shownSince))}. </strong>
      )}
      <WithCommands text={error.message} />{' '}
      {mayPass(error) && (
        <ActionButton run={() => Promise.all(alike.map(({ loaded }) => loaded.refetch()))}>
          Try again
        </ActionButton>
      )}
    </p>
  )
}

export function Failure(failed: Failed) {
  const { error, loaded } = failed
  useLayoutEffect(() => {
    setFailures([...failures, failed])
    return () => setFailures(failures.filter((other) => other !== failed))
  }, [error, loaded.dataUpdatedAt])
  if (!useSharedCauses().has(causeOf(failed))) return <Message alike={[failed]} />
  return loaded.data === undefined ? <p class="quiet">Not shown, for the reason at the top.</p> : null
}

export const SharedFailures = () => (
  <div class="failures">
    {[...useSharedCauses()].map(([cause, alike]) => (
      <Message key={cause} alike={alike} />
    ))}
  </div>
)
