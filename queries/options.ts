// What an option is, and the options that several questions share. The filters are in scope/filters.ts. An option's
// name is the same on the command line, in a URL and in a form.
import { otherKinds } from '../model/components/kinds.ts'

export const searchKinds = [
  'repo',
  'component',
  'file',
  'person',
  'pusher',
  'release',
  'team',
  'commit',
  'push',
] as const
export type SearchKind = (typeof searchKinds)[number]

export interface OptionDefinition {
  /** `time` is an ISO date or a span. `file` is a file's name on the command line, and its text over HTTP. */
  type: 'flag' | 'text' | 'number' | 'time' | 'choice' | 'file'
  description: string
  /** What help calls the value. */
  value?: string
  /** The question reads this time by itself, so its value is the text that was given. */
  asTyped?: true
  /** It may be given several times. */
  repeats?: true
  choices?: readonly string[]
  default?: string | number
  minimum?: number
  maximum?: number
  /** It is required, and the command line takes it as an argument. */
  argument?: true
  /** The argument is a blob id, which the command line can also work out from `--file`. This describes that. */
  orFile?: string
  /** It can also be given as a flag is, and then has this value. */
  alone?: string
  /** Its value is the name of such a thing, so the page offers those to pick from. */
  names?: SearchKind
  /** It chooses or sorts an answer's rows, and changes no count in a row. A count's link to another question drops it. */
  arranges?: true
  /** It chooses among the rows of the past, or sums them up, so a watch cannot take it. */
  unwatched?: true
}

/** On the values of one option. docs/http.md states the same. */
export const limits = { repeats: 1000, textLength: 4096, repeatedLength: 100_000, fileLength: 1_000_000 }

export type OptionDefinitions = Record<string, OptionDefinition>

export type Value<D extends OptionDefinition> = D extends { choices: readonly (infer Choice)[] }
  ? Choice
  : D extends { asTyped: true }
    ? string
    : { flag: boolean; number: number; time: Date; text: string; choice: string; file: string }[D['type']]

/** What a request's options are once they have been checked. */
export type Values<Definitions extends OptionDefinitions> = {
  [Name in keyof Definitions]: Definitions[Name] extends { repeats: true }
    ? Value<Definitions[Name]>[]
    : Definitions[Name] extends { default: unknown } | { argument: true }
      ? Value<Definitions[Name]>
      : Value<Definitions[Name]> | undefined
}

export const atLeastOne = (description: string) => ({ type: 'number', minimum: 1, description }) as const

/** The option --by, whose default is the first choice. */
export const byOneOf = <const Choices extends [string, ...string[]]>(...choices: Choices) =>
  ({
    type: 'choice',
    choices,
    default: choices[0],
    arranges: true,
    unwatched: true,
    description: 'what a row stands for',
  }) as const

export const repoOptions = {
  repo: {
    type: 'text',
    value: 'glob',
    repeats: true,
    names: 'repo',
    description: 'only the repositories of this name',
  },
  limit: {
    type: 'number',
    default: 50,
    minimum: 0,
    arranges: true,
    unwatched: true,
    description: 'the most rows to give, or 0 for all',
  },
} as const satisfies OptionDefinitions

export const timeOptions = {
  since: {
    type: 'time',
    unwatched: true,
    description: 'from this time on: 2026-01-31, or a span back from now such as 2w',
  },
  until: { type: 'time', unwatched: true, description: 'up to this time, which is not included' },
  period: {
    type: 'text',
    value: 'period',
    unwatched: true,
    description: 'in this calendar period: 2026, 2026-Q2, 2026-03 or 2026-W14',
  },
  tz: {
    type: 'text',
    value: 'zone',
    unwatched: true,
    description: 'where days, weeks and periods begin, such as Europe/Berlin, if not in UTC',
  },
} as const satisfies OptionDefinitions

export const datingOption = {
  time: {
    type: 'choice',
    choices: ['committer', 'author'],
    default: 'committer',
    unwatched: true,
    description: 'date a commit by when it was last committed, or by when it was written',
  },
} as const satisfies OptionDefinitions

export const tagsOption = {
  tags: {
    type: 'text',
    value: 'glob',
    repeats: true,
    description: 'these tags are the releases, in place of the final versions',
  },
} as const satisfies OptionDefinitions

export const revisionOptions = {
  rev: {
    type: 'text',
    value: 'range',
    unwatched: true,
    description: 'a branch, tag or range, as git rev-list takes it',
  },
  release: {
    type: 'text',
    value: 'tag',
    names: 'release',
    unwatched: true,
    description: 'only the commits that this release was the first to have',
  },
  ...tagsOption,
  'all-branches': { type: 'flag', description: 'all that was ever pushed, not only the default branch' },
} as const satisfies OptionDefinitions

export const mergesOption = {
  merges: { type: 'flag', description: 'count each merged branch as one change, in place of its commits' },
} as const satisfies OptionDefinitions

export const botsOption = {
  'include-bots': { type: 'flag', arranges: true, description: 'rank bots among people' },
} as const satisfies OptionDefinitions

export const compareOption = {
  compare: {
    type: 'text',
    value: 'range',
    alone: 'previous',
    arranges: true,
    description:
      'put the figures of another range beside each, or with no range those of the previous period',
  },
} as const satisfies OptionDefinitions

export const inOption = {
  in: { type: 'text', value: 'component', names: 'component', description: 'only this component' },
} as const satisfies OptionDefinitions

export const onceOption = {
  once: { type: 'flag', description: 'list a commit once, however many forks hold it' },
} as const satisfies OptionDefinitions

export const livingOptions = {
  order: {
    type: 'choice',
    choices: ['living', 'count'],
    default: 'living',
    arranges: true,
    description: 'what is living first, or by the count alone',
  },
  living: {
    type: 'choice',
    choices: ['now', 'end'],
    default: 'now',
    arranges: true,
    description: 'living means there now, or at the end of the period, range or release',
  },
} as const satisfies OptionDefinitions

/** For a question whose rows can be living, and can be compared. */
export const livingOrChangeOptions = {
  ...livingOptions,
  order: {
    ...livingOptions.order,
    choices: ['living', 'count', 'change'],
    description: 'what is living first, by the count alone, or with --compare by how much it grew',
  },
} as const satisfies OptionDefinitions

/** Each of these chooses a rule of components. */
export const ruleChoices = {
  depth: { type: 'number', minimum: 1, maximum: 100, description: 'components are the first N folders' },
  component: {
    type: 'text',
    value: 'name=glob',
    repeats: true,
    description: 'a component of your own; the first match wins',
  },
  'rules-file': { type: 'file', description: 'components from a file, one NAME=GLOB a line' },
  rules: { type: 'text', value: 'name', description: 'a saved rule set, or "default" for the default rule' },
} as const satisfies OptionDefinitions

export const ruleOptions = {
  ...ruleChoices,
  include: {
    type: 'choice',
    value: 'kinds',
    repeats: true,
    choices: otherKinds,
    description: 'also count these files, which the default rule leaves out',
  },
  within: {
    type: 'text',
    value: 'component',
    names: 'component',
    description: 'count only this component, or a part of one, split into its own parts',
  },
} as const satisfies OptionDefinitions

/** The options that the code shared by all questions reads. */
export type SharedValues = Values<typeof repoOptions> &
  Partial<
    Values<
      typeof timeOptions &
        typeof datingOption &
        typeof revisionOptions &
        typeof mergesOption &
        typeof ruleOptions &
        typeof compareOption &
        typeof inOption &
        typeof onceOption &
        typeof livingOrChangeOptions
    >
  >
