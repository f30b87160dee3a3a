// The named questions. The command line, the HTTP API and the page's forms are all made from these
// definitions, so this file imports no server code. answers/ holds the SQL of each.
import { type Column, typeOf, withCompared } from './columns.ts'
import {
  botsOption,
  changeOptions,
  compareOption,
  filterOptions,
  historyOptions,
  inOption,
  livingOptions,
  mergesOption,
  onceOption,
  type OptionDefinitions,
  repoOptions,
  ruleOptions,
  tagsOption,
  timeOptions,
} from './options.ts'

export interface Question {
  summary: string
  options: OptionDefinitions
  /** All that it can give. Options such as `by` choose among them. */
  columns: Record<string, Column>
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
const landed = { landed_by: 'text', landed_at: 'time' } as const
const listedCommit = {
  repo: 'text',
  commit: 'commit',
  ...person,
  committer_time: 'time',
  ...push,
  subject: 'text',
} as const
const refMove = { ref: 'text', action: 'text', old_rev: 'commit', new_rev: 'commit' } as const
const lines = numbers('lines_added', 'lines_deleted')
const refUpdates = {
  options: {
    ...repoOptions,
    ...timeOptions,
    'exclude-author': historyOptions['exclude-author'],
    'exclude-bots': historyOptions['exclude-bots'],
    ref: {
      type: 'text',
      value: 'glob',
      repeats: true,
      description: 'only these refs, by a short or a full name',
    },
    pusher: {
      type: 'text',
      value: 'name',
      repeats: true,
      description: 'only their pushes, where * stands for anything',
    },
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
    push_id: 'text',
  },
} as const

/** The ways in which a fix is linked to its cause. The first three are in its message. */
export const fixSignals = ['revert', 'fixes', 'cited', 'blame'] as const

/** By the number of files changed in components. Large commits both span more and break more, so only like is compared. */
export const sizeBands = ['1', '2', '3-4', '5-8', '9-16', '17-32', '33+'] as const

export const questions = {
  'cross-component': {
    summary: 'the commits that touch two or more components, newest first',
    options: {
      ...componentOptions,
      ...mergesOption,
      ...onceOption,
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
    options: { ...componentOptions, ...mergesOption, ...livingOptions },
    columns: { repo: 'text', component: 'text', ...numbers('files', 'commits'), last_change: 'time' },
  },
  isolation: {
    summary: 'of the commits that touch any component, the share that span several',
    options: {
      ...componentOptions,
      ...mergesOption,
      ...botsOption,
      ...livingOptions,
      by: by('month', 'day', 'week', 'quarter', 'year', 'total', 'component', 'author', 'team', 'repo'),
      ...compareOption,
    },
    columns: withCompared({
      period: 'time',
      repo: 'text',
      component: 'text',
      team: 'text',
      ...person,
      ...numbers('commits', 'crossing'),
      share: 'percent',
    }),
  },
  coupling: {
    summary: 'the components or files that change together, and in which direction',
    options: {
      ...componentOptions,
      ...mergesOption,
      ...livingOptions,
      in: { ...inOption.in, description: 'only the pairs that this component is in' },
      files: { type: 'flag', description: 'pairs of files, not of components' },
      'min-shared': count('only pairs that share at least N commits'),
      'max-files': {
        type: 'number',
        minimum: 0,
        description: 'leave out commits of more than N files, or none with 0 (default with --files: 30)',
      },
      'max-components': count('leave out commits of more than N components'),
      'cross-team': { type: 'flag', description: 'only pairs whose sides different teams own' },
      across: {
        type: 'choice',
        choices: ['ticket', 'topic', 'day'],
        description:
          'pair components of different repositories, by a ticket, a pushed branch, or an author and day',
      },
      'ticket-pattern': {
        type: 'text',
        value: 'regex',
        description: 'what a ticket looks like, if not like SHOP-12',
      },
      list: {
        type: 'text',
        value: 'repo:component',
        repeats: true,
        description: 'with --across, list what these two sides share',
      },
      ...compareOption,
    },
    columns: withCompared({
      link: 'text',
      repo: 'text',
      repo_a: 'text',
      a: 'text',
      repo_b: 'text',
      b: 'text',
      ...numbers('shared', 'commits_a', 'commits_b'),
      degree: 'percent',
      a_to_b: 'percent',
      b_to_a: 'percent',
      team_a: 'text',
      team_b: 'text',
      cross_team: 'flag',
    }),
  },
  fixes: {
    summary: 'each link from a fix to a commit that caused it, newest first',
    options: historyOptions,
    columns: { repo: 'text', fix: 'commit', cause: 'commit', signal: 'text' },
  },
  'fix-rate': {
    summary: 'whether commits that span components need more fixes than others of their size',
    options: {
      ...componentOptions,
      ...mergesOption,
      window: { ...count('the days after a commit in which a fix counts'), maximum: 36_500, default: 90 },
      by: by('signal', 'band'),
      list: {
        type: 'choice',
        choices: ['crossing', 'crossing_fixed', 'single', 'single_fixed', 'mentions', 'linked'],
        description: 'list the commits that this column counts',
      },
      signal: { type: 'choice', choices: fixSignals, description: 'with --list, the row of this signal' },
      band: { type: 'choice', choices: sizeBands, description: 'with --list, the row of this band' },
    },
    columns: {
      repo: 'text',
      commit: 'commit',
      signal: 'text',
      band: 'text',
      ...numbers('crossing', 'crossing_fixed', 'single', 'single_fixed'),
      ratio: 'fraction',
      low: 'fraction',
      high: 'fraction',
      ...numbers('mentions', 'linked'),
      coverage: 'percent',
      verdict: 'text',
    },
  },
  hotspots: {
    summary: 'the most changed files or components, following renames',
    options: {
      ...componentOptions,
      ...mergesOption,
      ...inOption,
      ...livingOptions,
      by: by('file', 'component'),
      ...compareOption,
    },
    columns: withCompared({
      repo: 'text',
      path: 'text',
      component: 'text',
      ...numbers('commits', 'authors'),
      ...lines,
      last_change: 'time',
      living: 'flag',
    }),
  },
  authors: {
    summary: 'the most active people',
    options: {
      ...componentOptions,
      ...mergesOption,
      ...changeOptions,
      ...botsOption,
      'min-commits': count('only people with at least N commits of their own'),
      by: by('author', 'team', 'repo'),
      ...compareOption,
    },
    columns: withCompared({
      repo: 'text',
      team: 'text',
      ...person,
      ...numbers('commits', 'repos'),
      ...lines,
      first_commit: 'time',
      last_commit: 'time',
      co_authored: 'number',
    }),
  },
  ownership: {
    summary: 'who knows each component, its bus factor, and how much was written by people who left',
    options: {
      ...componentOptions,
      ...botsOption,
      ...inOption,
      ...livingOptions,
      'active-within': {
        type: 'time',
        description: 'people with no commit in this span, such as 2y, have left (default: 12mo)',
      },
      by: by('component', 'author', 'team'),
    },
    columns: {
      repo: 'text',
      component: 'text',
      ...numbers('commits', 'authors', 'bus_factor'),
      team: 'text',
      ...person,
      share: 'percent',
      last_commit: 'time',
      active: 'flag',
      active_owner: 'text',
      departed_share: 'percent',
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
      ...listedCommit,
      paths: 'list',
      commits: 'number',
      last_commit: 'time',
      pushers: 'list',
      ...landed,
    },
  },
  commits: {
    summary: 'any commits, newest first, with who pushed and who landed each',
    options: {
      ...componentOptions,
      ...mergesOption,
      ...changeOptions,
      'with-merges': { type: 'flag', description: 'list merges too' },
      'co-authored': {
        type: 'flag',
        description: 'with --author or --team, what they co-authored and did not author',
      },
      'every-path': { type: 'flag', description: 'a commit must change every path given, not just one' },
      'max-files': count('only commits of at most N files'),
      'min-components': count('only commits that touch at least N components'),
      'max-components': count('only commits that touch at most N components'),
      ...onceOption,
      grep: {
        type: 'text',
        value: 'regex',
        description: 'only those whose message matches, in any letter case',
      },
    },
    columns: { ...listedCommit, components: 'list', ...landed },
  },
  releases: {
    summary: 'each tag, oldest first, with the commits that no earlier tag has',
    options: { ...repoOptions, ...timeOptions, ...filterOptions, ...ruleOptions, ...tagsOption },
    columns: {
      repo: 'text',
      release: 'text',
      date: 'time',
      commit: 'commit',
      ...numbers('commits', 'authors'),
      components: 'list',
      crossing: 'number',
      share: 'percent',
      median_days: 'fraction',
    },
  },
  'changed-files': {
    summary: 'the files that changed between two dates or two releases',
    options: { ...componentOptions, ...mergesOption, ...inOption },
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
    options: {
      ...componentOptions,
      ...mergesOption,
      ...changeOptions,
      by: by('week', 'hour', 'day', 'month', 'quarter', 'year', 'total'),
      ...compareOption,
    },
    columns: withCompared({ period: 'time', ...numbers('pushes', 'pushers', 'commits', 'authors') }),
  },
  pushes: {
    summary: 'the latest ref updates: who moved which ref, and from where to where',
    options: {
      ...refUpdates.options,
      'each-push': { type: 'flag', description: 'one row for each push, with its first ref' },
      'count-commits': { type: 'flag', description: 'also count the commits that each push brought' },
    },
    columns: { ...refUpdates.columns, commits: 'number' },
  },
  'force-pushes': {
    summary: 'rewritten and deleted refs: who, when, the old tip, and how many commits were dropped',
    options: refUpdates.options,
    columns: { ...refUpdates.columns, dropped: 'number' },
  },
  push: {
    summary: 'one push: its refs, commits, components and paths',
    options: {
      id: { type: 'text', value: 'id', argument: true, description: 'its push_id' },
      ...repoOptions,
      ...ruleOptions,
    },
    columns: {
      repo: 'text',
      push_id: 'text',
      time: 'time',
      pusher: 'text',
      components: 'list',
      paths: 'list',
      refs: refMove,
      commits: {
        commit: 'commit',
        author_email: 'text',
        committer_time: 'time',
        subject: 'text',
        components: 'list',
        ...landed,
      },
    },
  },
  blob: {
    summary: 'every repository, path and commit that has had some content, and whether it is still there',
    options: {
      id: {
        type: 'text',
        value: 'id',
        argument: true,
        description: 'its blob id, as git hash-object prints it',
        orFile: 'a file with that content, which is hashed here and not sent',
      },
      ...repoOptions,
    },
    columns: {
      repo: 'text',
      path: 'text',
      commit: 'commit',
      ...person,
      committer_time: 'time',
      ...push,
      present: 'flag',
      branches: 'list',
      ...landed,
    },
  },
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
      ...tagsOption,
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
      changes: { path: 'text', status: 'text', component: 'text', renamed_from: 'text', ...lines },
      events: {
        timestamp: 'time',
        app: 'text',
        event_type: 'text',
        id: 'text',
        dimensions: 'texts',
        measures: 'measures',
      },
      release: 'text',
      ...landed,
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
    columns: Object.entries(columns).map(([name, column]) => ({ name, type: typeOf(column) })),
  }))
