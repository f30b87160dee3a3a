// A --by that takes a period and a thing at once, as in `--by month,team`. The page uses this too.
import { UsageError } from '../runtime/errors.ts'
import { byOneOf } from './options.ts'

const units = ['hour', 'day', 'week', 'month', 'quarter', 'year'] as const
type Unit = (typeof units)[number]

export const bySomeOf = <const Choices extends [string, ...string[]]>(...choices: Choices) =>
  ({
    ...byOneOf(...choices),
    repeats: true,
    description: 'what a row stands for: a period, another choice, or one of each as in month,team',
  }) as const

/** Two periods have no month in common, so with --compare there is no `unit`, and they are compared whole. */
export function splitOf<Choice extends string>(by: readonly Choice[], compare?: string) {
  const chosen = [...new Set(by.flatMap((text) => text.split(',')))]
  const periods = chosen.filter((choice) => choice === 'total' || units.includes(choice as Unit))
  const things = chosen.filter((choice) => !periods.includes(choice))
  const rivals = [periods, things].find(({ length }) => length > 1)
  if (rivals) throw new UsageError(`--by takes one period and one other choice, not ${rivals.join(' and ')}`)
  return {
    unit: (compare || periods[0] === 'total' ? undefined : periods[0]) as Unit | undefined,
    thing: things[0] as Exclude<Choice, Unit | 'total'> | undefined,
  }
}
