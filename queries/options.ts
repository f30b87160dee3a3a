// Every option that a question can take. Its name is the same on the command line, in a URL and in a form.

export interface OptionDefinition {
  /** `time` is an ISO date or a span. `file` is a file's name on the command line, and its text over HTTP. */
  type: 'flag' | 'text' | 'number' | 'time' | 'choice' | 'file'
  description: string
  /** What help calls the value. */
  value?: string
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
}

export type OptionDefinitions = Record<string, OptionDefinition>

type Value<D extends OptionDefinition> = D extends { choices: readonly (infer Choice)[] }
  ? Choice
  : { flag: boolean; number: number; time: Date; text: string; choice: string; file: string }[D['type']]

/** What a request's options are once they have been checked. */
export type Values<Definitions extends OptionDefinitions> = {
  [Name in keyof Definitions]: Definitions[Name] extends { repeats: true }
    ? Value<Definitions[Name]>[]
    : Definitions[Name] extends { default: unknown } | { argument: true }
      ? Value<Definitions[Name]>
      : Value<Definitions[Name]> | undefined
}

export const repoOptions = {
  repo: { type: 'text', value: 'glob', repeats: true, description: 'only the repositories of this name' },
  limit: { type: 'number', default: 50, minimum: 0, description: 'the most rows to give, or 0 for all' },
} as const satisfies OptionDefinitions

export const timeOptions = {
  since: { type: 'time', description: 'from this time on: 2026-01-31, or a span back from now such as 2w' },
  until: { type: 'time', description: 'up to this time, which is not included' },
} as const satisfies OptionDefinitions

export const filterOptions = {
  author: {
    type: 'text',
    value: 'person',
    repeats: true,
    description: 'only commits by this name or email, where * stands for anything',
  },
  team: {
    type: 'text',
    value: 'name',
    repeats: true,
    description: 'only commits by people of this saved team',
  },
  teamless: { type: 'flag', description: 'only commits by people who are in no saved team' },
  'exclude-author': { type: 'text', value: 'person', repeats: true, description: 'leave out their commits' },
  'exclude-bots': { type: 'flag', description: 'leave out the commits of bots' },
  'exclude-path': { type: 'text', value: 'glob', repeats: true, description: 'leave out these files' },
  'exclude-commit': { type: 'text', value: 'id', repeats: true, description: 'leave out this commit' },
  'exclude-commits-file': {
    type: 'file',
    description: 'leave out the commits that a file such as .git-blame-ignore-revs lists',
  },
} as const satisfies OptionDefinitions

export const tagsOption = {
  tags: { type: 'text', value: 'glob', repeats: true, description: 'only these tags are releases' },
} as const satisfies OptionDefinitions

export const historyOptions = {
  ...repoOptions,
  ...timeOptions,
  undated: { type: 'flag', description: 'only commits that have no usable date' },
  rev: { type: 'text', value: 'range', description: 'a branch, tag or range, as git rev-list takes it' },
  release: {
    type: 'text',
    value: 'tag',
    description: 'only the commits that this release was the first to have',
  },
  ...tagsOption,
  'all-branches': { type: 'flag', description: 'all that was ever pushed, not only the default branch' },
  ...filterOptions,
} as const satisfies OptionDefinitions

export const mergesOption = {
  merges: { type: 'flag', description: 'count each merged branch as one change, in place of its commits' },
} as const satisfies OptionDefinitions

export const botsOption = {
  'include-bots': { type: 'flag', description: 'rank bots among people' },
} as const satisfies OptionDefinitions

export const compareOption = {
  compare: {
    type: 'text',
    value: 'range',
    alone: 'previous',
    description:
      'put the figures of another range beside each, or with no range those of the previous period',
  },
} as const satisfies OptionDefinitions

export const inOption = {
  in: { type: 'text', value: 'component', description: 'only this component' },
} as const satisfies OptionDefinitions

export const changeOptions = {
  path: {
    type: 'text',
    value: 'glob',
    repeats: true,
    description: 'only commits that change this file or folder',
  },
  'no-follow': { type: 'flag', description: 'take --path as it is, and not as a file under all its names' },
  ...inOption,
} as const satisfies OptionDefinitions

export const onceOption = {
  once: { type: 'flag', description: 'list a commit once, however many forks hold it' },
} as const satisfies OptionDefinitions

export const livingOptions = {
  order: {
    type: 'choice',
    choices: ['living', 'count'],
    default: 'living',
    description: 'what is living first, or by the count alone',
  },
  living: {
    type: 'choice',
    choices: ['now', 'end'],
    default: 'now',
    description: 'living means there now, or at the end of the period or range',
  },
} as const satisfies OptionDefinitions

export const ruleOptions = {
  depth: { type: 'number', minimum: 1, maximum: 100, description: 'components are the first N folders' },
  component: {
    type: 'text',
    value: 'name=glob',
    repeats: true,
    description: 'a component of your own; the first match wins',
  },
  'rules-file': { type: 'file', description: 'components from a file, one NAME=GLOB a line' },
  rules: { type: 'text', value: 'name', description: 'a saved rule set, or "default" for the default rule' },
  include: {
    type: 'choice',
    value: 'kinds',
    repeats: true,
    choices: ['tests', 'docs', 'vendor', 'build'],
    description: 'also count these files, which the default rule leaves out',
  },
  within: { type: 'text', value: 'component', description: 'split this component into its own parts' },
} as const satisfies OptionDefinitions

/** The options that the code shared by all questions reads. */
export type SharedValues = Values<typeof repoOptions> &
  Partial<
    Values<
      typeof historyOptions &
        typeof mergesOption &
        typeof ruleOptions &
        typeof compareOption &
        typeof inOption &
        typeof onceOption &
        typeof livingOptions
    >
  >
