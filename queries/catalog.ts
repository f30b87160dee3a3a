// The named questions. The command line, the HTTP API and the page's forms are all made from these
// definitions, so this file imports no server code. answers/ holds the SQL of each.
import {
  botsOption,
  historyOptions,
  mergesOption,
  type OptionDefinitions,
  repoOptions,
  ruleOptions,
  timeOptions,
} from './options.ts'

/** `percent` runs from 0 to 100, `list` is an array of text, and `table` an array of objects. */
export type ColumnType = 'text' | 'commit' | 'time' | 'number' | 'percent' | 'flag' | 'list' | 'table'

export interface Question {
  summary: string
  options: OptionDefinitions
  /** All that it can give. Options such as `by` choose among them. */
  columns: Record<string, ColumnType>
}

export interface Answer {
  rows: Record<string, unknown>[]
  columns: { name: string; type: string }[]
  /** What a reader must know to trust the rows: the rule used, and what was cut or left out. */
  notices: string[]
}

const by = <const Choices extends [string, ...string[]]>(...choices: Choices) =>
  ({ type: 'choice', choices, default: choices[0], description: 'what a row stands for' }) as const

const count = (description: string) => ({ type: 'number', minimum: 1, description }) as const
const numbers = <Name extends string>(...names: Name[]) =>
  Object.fromEntries(names.map((name) => [name, 'number' as const]))

const componentOptions = { ...historyOptions, ...ruleOptions }
const person = { author: 'text', author_email: 'text', bot: 'flag' } as const
const push = { on_default_branch: 'flag', pusher: 'text', pushed_at: 'time' } as const
const lines = numbers('lines_added', 'lines_deleted')
const refUpdates = {
  options: {
    ...repoOptions,
    ...timeOptions,
    'exclude-author': historyOptions['exclude-author'],
    'exclude-bots': historyOptions['exclude-bots'],
  },
  columns: {
    time: 'time',
    repo: 'text',
    ref: 'text',
    action: 'text',
    pusher: 'text',
    source: 'text',
    old_rev: 'commit',
    new_rev: 'commit',
  },
} as const

export const questions = {
  'cross-component': {
    summary: 'the commits that touch two or more components, newest first',
    options: {
      ...componentOptions,
      ...mergesOption,
      between: {
        type: 'text',
        value: 'a,b',
        repeats: true,
        description: 'only commits that touch all of these components',
      },
    },
    columns: {
      repo: 'text',
      commit: 'commit',
      author_email: 'text',
      committer_time: 'time',
      subject: 'text',
      components: 'list',
    },
  },
  components: {
    summary: 'the components that a rule finds; one with no files is gone',
    options: { ...componentOptions, ...mergesOption },
    columns: { repo: 'text', component: 'text', ...numbers('files', 'commits'), last_change: 'time' },
  },
  isolation: {
    summary: 'of the commits that touch any component, the share that span several',
    options: {
      ...componentOptions,
      ...mergesOption,
      ...botsOption,
      by: by('month', 'day', 'week', 'quarter', 'year', 'component', 'author', 'repo'),
    },
    columns: {
      period: 'time',
      repo: 'text',
      component: 'text',
      ...person,
      ...numbers('commits', 'crossing'),
      share: 'percent',
    },
  },
  coupling: {
    summary: 'the components or files that change together, and in which direction',
    options: {
      ...componentOptions,
      ...mergesOption,
      files: { type: 'flag', description: 'pairs of files, not of components' },
      'min-shared': count('only pairs that share at least N commits'),
      'max-files': {
        type: 'number',
        minimum: 0,
        description: 'leave out commits of more than N files, or none with 0 (default with --files: 30)',
      },
      'max-components': count('leave out commits of more than N components'),
    },
    columns: {
      repo: 'text',
      a: 'text',
      b: 'text',
      ...numbers('shared', 'commits_a', 'commits_b'),
      degree: 'percent',
      a_to_b: 'percent',
      b_to_a: 'percent',
    },
  },
  'fix-rate': {
    summary: 'whether commits that span components need more fixes than others of their size',
    options: {
      ...componentOptions,
      ...mergesOption,
      window: { ...count('the days after a commit in which a fix counts'), maximum: 36_500, default: 90 },
      by: by('signal', 'band'),
    },
    columns: {
      signal: 'text',
      band: 'text',
      ...numbers('crossing', 'crossing_fixed', 'single', 'single_fixed', 'ratio', 'low', 'high'),
      ...numbers('mentions', 'linked'),
      coverage: 'percent',
      verdict: 'text',
    },
  },
  hotspots: {
    summary: 'the most changed files or components, following renames',
    options: { ...componentOptions, ...mergesOption, by: by('file', 'component') },
    columns: {
      repo: 'text',
      path: 'text',
      component: 'text',
      ...numbers('commits', 'authors'),
      ...lines,
      last_change: 'time',
      living: 'flag',
    },
  },
  authors: {
    summary: 'the most active people',
    options: { ...historyOptions, ...botsOption },
    columns: {
      ...person,
      ...numbers('commits', 'repos'),
      ...lines,
      first_commit: 'time',
      last_commit: 'time',
      co_authored: 'number',
    },
  },
  ownership: {
    summary: 'who knows each component, and its bus factor',
    options: {
      ...componentOptions,
      ...botsOption,
      in: { type: 'text', value: 'component', description: 'only this component' },
      by: by('component', 'author'),
    },
    columns: {
      repo: 'text',
      component: 'text',
      ...numbers('commits', 'authors', 'bus_factor'),
      ...person,
      share: 'percent',
      last_commit: 'time',
    },
  },
  'who-touched': {
    summary: 'everyone who changed a path, with who pushed it and when, on every branch',
    options: {
      path: { type: 'text', value: 'path', argument: true, description: 'a file, a folder or a glob' },
      ...historyOptions,
      by: by('commit', 'author'),
    },
    columns: {
      repo: 'text',
      commit: 'commit',
      ...person,
      committer_time: 'time',
      ...push,
      subject: 'text',
      paths: 'list',
      commits: 'number',
      last_commit: 'time',
      pushers: 'list',
    },
  },
  'changed-files': {
    summary: 'the files that changed between two dates or two releases',
    options: { ...componentOptions, ...mergesOption },
    columns: {
      repo: 'text',
      path: 'text',
      change: 'text',
      component: 'text',
      ...numbers('commits', 'authors'),
      ...lines,
      last_change: 'time',
    },
  },
  activity: {
    summary: 'pushes, commits and people over time, newest first',
    options: { ...historyOptions, ...mergesOption, by: by('week', 'hour', 'day', 'month', 'year') },
    columns: { period: 'time', ...numbers('pushes', 'pushers', 'commits', 'authors') },
  },
  pushes: { summary: 'the latest ref updates: who moved which ref, and from where to where', ...refUpdates },
  'force-pushes': { summary: 'rewritten and deleted refs: who, when, and the old tip', ...refUpdates },
  commit: {
    summary: 'one commit in each repository that holds it: its changes, its push, and events that name it',
    options: {
      id: {
        type: 'text',
        value: 'id',
        argument: true,
        description: 'its id, or at least the first 4 digits',
      },
      ...repoOptions,
      ...ruleOptions,
    },
    columns: {
      repo: 'text',
      commit: 'commit',
      parents: 'list',
      ...person,
      committer_time: 'time',
      ...push,
      push_id: 'text',
      pushed_refs: 'list',
      subject: 'text',
      components: 'list',
      message: 'text',
      /** path, status, component, renamed_from, lines_added, lines_deleted */
      changes: 'table',
      /** timestamp, app, event_type, id, dimensions, measures */
      events: 'table',
    },
  },
} as const satisfies Record<string, Question>

export type QuestionName = keyof typeof questions

/** The answer to `GET /v1/queries`. */
export const describeQuestions = () =>
  Object.entries<Question>(questions).map(([name, { summary, options, columns }]) => ({
    name,
    summary,
    options: Object.entries(options).map(([name, option]) => ({ name, ...option })),
    columns: Object.entries(columns).map(([name, type]) => ({ name, type })),
  }))
