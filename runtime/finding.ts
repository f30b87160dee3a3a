// What `revtap doctor` reports. Each store has an `examine.ts` that gives these.
import { errorMessage } from './errors.ts'

export interface Finding {
  /** What is wrong, with the service's own words for the cause. */
  detail: string
  remedy: string
}

/** Gives a finding if `attempt` fails. `what` completes "cannot ...". */
export const unlessWorks = (what: string, remedy: string, attempt: () => Promise<unknown>) =>
  attempt().then(
    (): Finding[] => [],
    (error: unknown): Finding[] => [{ detail: `cannot ${what}: ${errorMessage(error)}`, remedy }],
  )
