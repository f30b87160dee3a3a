// What the page calls an answer's columns, whose own names are made for programs.
import type { Ask } from './api.ts'

/** A heading, or a heading and what it is too short to say. */
type Words = Record<string, string | [heading: string, meaning: string]>

const anywhere: Words = {
  repo: 'repository',
  repos: 'repositories',
  committer_time: 'time',
  author_time: 'written',
  author_email: 'email',
  author_before: 'owner before',
  old_rev: 'from',
  new_rev: 'to',
  push_id: 'push',
  pushed_at: 'pushed',
  pushed_refs: 'pushed to',
  landed_by: ['merged by', 'Whose push put it on the default branch.'],
  landed_at: ['merged', 'When it reached the default branch.'],
  living: 'still there',
  present: ['still there', 'Whether the default branch still has this content at this path.'],
  crossing: ['cross components', 'The commits that touch two or more components.'],
  co_authored: 'co-authored',
  dropped: ['commits dropped', 'The commits that the ref had before this push, and lacks after it.'],
  source: ['recorded by', "The hook, the forge's log, or a sync that found the ref moved."],
  via: ['came as', 'A direct push, or the merge of a pull request.'],
  default_ref: 'default branch',
  hooked: 'has the hook',
  refs_read: 'last read',
  deployed_at: 'deployed',
  released_component: 'release of',
  previous: 'release before',
  median_days: 'median days to release',
}

const shareCrossing: Words = {
  share: ['share that cross', 'Of the commits that touch a component, the share that touch two or more.'],
}

/** What the two sides of a pair have in common. */
const sharedIn = ({ params }: Ask) => `${params.get('across') ?? 'commit'}s`

function ofPairs(ask: Ask): Words {
  const [side, shared] = [ask.params.has('files') ? 'file' : 'component', sharedIn(ask)]
  return {
    a: `first ${side}`,
    b: `second ${side}`,
    repo_a: "first's repository",
    repo_b: "second's repository",
    shared: `${shared} in common`,
    commits_a: `first's ${shared}`,
    commits_b: `second's ${shared}`,
    degree: ['overlap', `The ${shared} in common, as a share of the mean of what each of the two has.`],
    a_to_b: ["share of first's", `The share of the first ${side}'s ${shared} that the second has too.`],
    b_to_a: ["share of second's", `The share of the second ${side}'s ${shared} that the first has too.`],
    team_a: "first's team",
    team_b: "second's team",
    cross_team: 'different teams',
  }
}

const ofOwners = ({ params }: Ask): Words => ({
  ...((params.get('by') ?? 'component') === 'component' && {
    author: ['owner', 'The person who made the most commits there.'],
    last_commit: "owner's last commit",
    active: 'owner is active',
  }),
  share: 'share of the commits',
  bus_factor: ['bus factor', 'The fewest people who made over half of the commits.'],
  active_bus_factor: ['bus factor among active', 'The same, among the people who have not left.'],
  active_owner: ['active owner', 'Of the people who have not left, the one with the most commits.'],
  departed_share: ['by people who left', 'The share of the commits that were made by people who have left.'],
  successor: ['successor', 'The active person with the most commits, apart from the owner.'],
})

const ofFixes: Words = {
  signal: ['found by', 'How a fix was linked to its cause.'],
  band: 'files changed',
  crossing_fixed: 'of those, fixed',
  single: 'stay in one component',
  single_fixed: 'of these, fixed',
  ratio: [
    'times as often',
    'How much more often a commit that crosses components is fixed than one of its size.',
  ],
  low: ['at least', 'The low end of the 95% confidence interval.'],
  high: ['at most', 'The high end of the 95% confidence interval.'],
  mentions: 'messages that name a cause',
  linked: 'cause found',
  coverage: 'share found',
}

const ofDelivery: Words = {
  lead_hours_p50: ['median lead time, in hours', 'From when a change was written until it was deployed.'],
  lead_hours_p90: ['9 in 10 within, in hours', 'The lead time that only one change in ten exceeds.'],
  failure_rate: ['share that failed', 'The deployments that failed, or were rolled back or mended at once.'],
  recovery_hours_p50: ['median hours to recover', 'From a failed deployment to the next successful one.'],
  branch_hours_p50: ['median hours on a branch', "From a change's first push until it was merged."],
  files_p50: 'median files in a change',
}

const ofSuggestions: Words = {
  score: ['score', 'It orders the rows, and is no probability.'],
  evidence: 'why',
  warning: 'seems forgotten',
  given: 'changes with',
  shared: 'commits to both',
  commits: 'commits to that file',
}

const byQuestion: Partial<Record<Ask['name'], (ask: Ask) => Words>> = {
  coupling: ofPairs,
  ownership: ofOwners,
  isolation: () => shareCrossing,
  releases: () => shareCrossing,
  'fix-rate': () => ofFixes,
  delivery: () => ofDelivery,
  related: () => ofSuggestions,
  reviewers: () => ofSuggestions,
  audit: () => ({ subject: 'on what' }),
}

const wordsOf = (column: string, ask?: Ask) =>
  [(ask && byQuestion[ask.name]?.(ask)[column]) ?? anywhere[column] ?? column.replaceAll('_', ' ')].flat()

export const headingOf = (column: string, ask?: Ask) => wordsOf(column, ask)[0]!

export const meaningOf = (column: string, ask?: Ask) => wordsOf(column, ask)[1]

const units: [RegExp, one: string, many: string][] = [
  [/^(commits(_[ab])?|shared|crossing|co_authored)$/, 'commit', 'commits'],
  [/^(authors|pushers|(active_)?bus_factor)$/, 'person', 'people'],
  [/_hours/, 'hour', 'hours'],
  [/^files/, 'file', 'files'],
  [/^lines_/, 'line', 'lines'],
  [/^pushes$/, 'push', 'pushes'],
  [/^repos$/, 'repository', 'repositories'],
]

/** What a column counts, as in "+3 people". */
export function unitOf(column: string, count: number, ask?: Ask): string {
  const across = ask?.params.get('across')
  const plural = column.replaceAll('_', ' ')
  const [, one, many] = across
    ? [undefined, across, `${across}s`]
    : (units.find(([columns]) => columns.test(column)) ?? [undefined, plural.replace(/s$/, ''), plural])
  return count === 1 ? one : many
}
