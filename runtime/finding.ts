// What `revtap doctor` reports. Each store has an `examine.ts` that gives these.
import { errorMessage } from './errors.ts'

export interface Finding {
  /** What is wrong, with the service's own words for the cause. */
  detail: string
  remedy: string
}

/** Gives a finding if `attempt` fails. By default its detail is the error's own message. */
export const findingOf = (remedy: string, attempt: Promise<unknown>, describe = errorMessage) =>
  attempt.then(
    (): Finding[] => [],
    (error: unknown): Finding[] => [{ detail: describe(error), remedy }],
  )

/** The same, for an error that does not say what failed. `what` completes "cannot ...". */
export const unlessWorks = (what: string, remedy: string, attempt: () => Promise<unknown>) =>
  findingOf(remedy, attempt(), (error) => `cannot ${what}: ${errorMessage(error)}`)
