// What the kinds of finding share: the question's options, its two periods, and the command that is a finding's evidence.
import { parseRules } from '../../model/components/rules-file.ts'
import { UsageError } from '../../runtime/errors.ts'
import { delivery } from '../answers/delivery.ts'
import { type CommandOptions, commandOf } from '../command.ts'
import type { ContextWith } from '../context.ts'
import {
  datingOption,
  mergesOption,
  type OptionDefinitions,
  repoOptions,
  revisionOptions,
  ruleOptions,
  tagsOption,
  timeOptions,
} from '../options.ts'
import type { Question } from '../question.ts'
import { filterOptions, idsIn } from '../scope/filters.ts'
import { lastFullQuarter, type Period, periodBefore } from '../time.ts'
import type { Share } from './chance.ts'

export const kinds = [
  'coupling-rising',
  'misplaced-file',
  'hotspot-rising',
  'knowledge-risk',
  'rewrite',
  'delivery-slowing',
] as const

export const findingOptions = {
  ...repoOptions,
  ...timeOptions,
  ...datingOption,
  rev: revisionOptions.rev,
  'all-branches': revisionOptions['all-branches'],
  ...tagsOption,
  ...filterOptions,
  ...ruleOptions,
  ...mergesOption,
  environment: delivery.options.environment,
  kind: {
    type: 'choice',
    value: 'kinds',
    repeats: true,
    choices: kinds,
    arranges: true,
    description: 'only findings of these kinds',
  },
} as const satisfies OptionDefinitions

export type Context = ContextWith<typeof findingOptions>

/** For work on the way to the findings, whose notices would be about another question. */
export const quietly = (context: Context, options: Partial<Context['options']> = {}): Context => ({
  ...context,
  options: { ...context.options, ...options },
  notice() {},
  meanwhile() {},
  ifEmpty() {},
})

export interface Finding {
  repo: string
  kind: (typeof kinds)[number]
  subject: string
  finding: string
  before: number | null
  now: number
  unit: '%' | 'hours' | 'pushes'
  evidence: string
  /** Roughly, how many days of work are at stake. The answer is sorted by it. */
  weight: number
}

export interface Periods {
  before: Period
  now: Period
  /** The options that ask another question about the present period. */
  named: { period: string } | { since: string; until: string }
}

/** With no start, the period is the last full quarter before --until, or before now. */
export function periodsOf({ since, until, period, tz }: Context['options']): Periods {
  const end = until ?? new Date(1000 * Math.ceil(Date.now() / 1000))
  if (since && since >= end) throw new UsageError('--since must be before --until, or in the past')
  const { name, ...now } = since ? { name: period, since, until: end } : lastFullQuarter(end, tz)
  return {
    before: periodBefore(now, tz),
    now,
    named: name ? { period: name } : { since: timeText(now.since, tz), until: timeText(now.until, tz) },
  }
}

/** With --tz, a bare date would be read in that zone. */
export const timeText = (time: Date, tz?: string) =>
  time.toISOString().replace(tz ? '.000' : /T00:00:00.000Z|\.000/, '')

/** An option can be given only 1,000 times, so ids are joined by commas. */
const inLists = (ids: string[]) =>
  ids.flatMap((_, at) => (at % 300 === 0 ? ids.slice(at, at + 300).join() : []))

/** The options of this question that another takes too. A file's text becomes options, as the server never saw its name. */
function passedOn({ options }: Context, question: Question): CommandOptions {
  const { 'rules-file': rules, 'exclude-commits-file': ids } = options
  const given: Record<string, unknown> = {
    ...options,
    ...(rules !== undefined && { component: parseRules(rules).map(({ name, glob }) => `${name}=${glob}`) }),
    'exclude-commit': [
      ...options['exclude-commit'],
      ...inLists(idsIn(ids ?? '').map((id) => id.slice(0, 12))),
    ],
  }
  const isPassed = (name: string) =>
    name in question.options &&
    question.options[name]!.type !== 'file' &&
    given[name] !== question.options[name]!.default &&
    !['repo', 'limit', 'since', 'until', 'period'].includes(name)
  return Object.fromEntries(Object.entries(given).filter(([name]) => isPassed(name))) as CommandOptions
}

/** Gives a function that writes the command for a question, with this question's filters and the options given to it. */
export const evidenceFrom = (context: Context, name: string, question: Question) => {
  const filters = passedOn(context, question)
  return (options: CommandOptions) => commandOf(name, { ...options, ...filters, ...options })
}

export const percentOf = ([hits, of]: Share) => (of === 0 ? null : Math.round((1000 * hits) / of) / 10)

export const whole = (count: number) => count.toLocaleString('en-US')
