// What a reader must know to trust the figures of delivery.
import { countDeployments } from '../../model/deployments.ts'
import { counted } from '../../runtime/text/counted.ts'
import { listed, type QueryContext, type Repo } from '../context.ts'
import type { Release } from '../scope/releases.ts'
import { namesOf } from '../scope/repos.ts'
import { timeIn } from '../time.ts'
import { type Deployment, youngDays } from './deployments.ts'
import { readEnvironments, type Reported } from './reports.ts'

const reposOf = (some: { repo: Repo }[]) => [...new Set(some.map(({ repo }) => repo))]

/** `silent` have reported no deployment to the environment. */
export function sayReleases(context: QueryContext, environment: string, silent: Repo[], releases: Release[]) {
  if (silent.length === 0) return
  const released = new Set(reposOf(releases))
  const none = silent.filter((repo) => !released.has(repo))
  const see = '(see `revtap deployed`)'
  if (released.size > 0)
    context.notice(
      `No deployments to ${environment} are reported for ${namesOf([...released])}, so releases stand in ${see}.`,
    )
  if (none.length > 0)
    context.notice(`Left out: ${namesOf(none)}, with no deployment to ${environment} ${see}.`)
  context.meanwhile(async () => {
    const others = await readEnvironments({ ...context, repos: silent })
    if (others.length > 0) return `There are deployments to ${listed(others)} (see --environment).`
  })
}

export function sayUnknownCommits({ notice, repos }: QueryContext, reports: Reported[]): void {
  const unknown = reports.filter(({ commit }) => commit < 0)
  if (unknown.length === 0) return
  const nameOf = new Map(repos.map(({ key, name }) => [key, name]))
  const count = countDeployments(
    unknown.map((report) => ({ ...report, repo: report.key, revision: report.id })),
  )
  const texts = new Set(unknown.map(({ key, id }) => `${id.slice(0, 64)} in ${nameOf.get(key)}`))
  notice(`Left out: ${counted(count, 'deployment')} of an unknown commit (${listed([...texts].sort(), 3)}).`)
}

export function sayFirsts({ notice }: QueryContext, deployments: Deployment[]): void {
  const texts = {
    baseline: `counts no changes: it has over ${youngDays} days of history, which may have shipped before`,
    young: 'counts all the history before it',
  }
  for (const [kind, text] of Object.entries(texts)) {
    const repos = reposOf(deployments.filter(({ first }) => first === kind))
    if (repos.length > 0) notice(`The first deployment of ${namesOf(repos)} ${text}.`)
  }
}

export function sayOutages({ notice }: QueryContext, deployments: Deployment[]): void {
  const open = deployments.filter(({ recoveryHours }) => recoveryHours === null)
  const texts = open.map(({ repo, time }) => `${repo.name} since ${timeIn(new Date(time))}`)
  if (open.length > 0) notice(`Not recovered from a failure, and so in no recovery time: ${listed(texts)}.`)
}
