// The deployments of a period, each with the commits that it was the first to bring. Releases stand in where a repository
// has reported none.
import { carriedBy, deploymentsIn } from '../../model/deployments.ts'
import { inChunks } from '../../model/store/state.ts'
import type { Ties } from '../../model/ties.ts'
import { groupBy } from '../../runtime/group.ts'
import { sql } from '../../storage/warehouse/sql.ts'
import type { QueryContext } from '../context.ts'
import {
  isMarked,
  mapGraphs,
  marksOf,
  type ModelledRepo,
  selectFromChunks,
  undated,
} from '../scope/models.ts'
import { type Release, releasedCommits } from '../scope/releases.ts'
import type { Reported } from './reports.ts'

export interface Deployment {
  repo: ModelledRepo
  /** In milliseconds. */
  time: number
  /** The id of its commit. */
  id: string
  /** The tag that stands in for it. Whether a release failed is not known, so `failed` is then null. */
  release: string | null
  failed: boolean | null
  /** On the first of some failures in a row: the hours until the next success, or null while there is none. */
  recoveryHours?: number | null
  /** What no earlier successful deployment had, merges included. */
  commits: number[]
  /** It is the first that was reported to succeed. A `baseline` has a long history, which must have shipped before. */
  first?: 'baseline' | 'young'
}

/** By repository, all the deployments that these reports of one environment tell of, oldest first. */
export async function reportedDeployments(context: QueryContext, repos: ModelledRepo[], reports: Reported[]) {
  const reportsOf = groupBy(
    reports.filter(({ commit }) => commit >= 0),
    ({ key }) => key,
  )
  const reporting = repos.filter(({ key }) => reportsOf.has(key))
  const found = await mapGraphs(context, reporting, (graph, repo) => {
    const outcomes = deploymentsIn(reportsOf.get(repo.key)!)
    const carried = carriedBy(graph, outcomes)
    return outcomes.map(({ time, id, failed, recoveryHours }, at): Deployment => {
      return { repo, time, id, release: null, failed, recoveryHours, commits: carried[at]! }
    })
  })
  await markFirsts(
    context,
    [...found.values()].flatMap((own) => own.find(({ failed }) => !failed) ?? []),
  )
  return found
}

/** The same from releases. A component that has releases of its own ships with those, as `commit` says. */
export async function releasedDeployments(context: QueryContext, all: Release[]) {
  const dated = all.filter(({ date, commit }) => date !== null && commit !== null)
  const commitsOf = await releasedCommits(context, all, dated)
  const found = [...groupBy(dated, ({ repo }) => repo)].map(([repo, releases]) => {
    const isTaken = new Uint8Array(repo.commits)
    for (const release of releases.toSorted((a, b) => +!a.component - +!b.component))
      commitsOf.set(
        release,
        commitsOf.get(release)!.filter((commit) => !isTaken[commit] && (isTaken[commit] = 1)),
      )
    const deployments = releases.map((release): Deployment => {
      const { name, date, id } = release
      return { repo, time: date! * 1000, id, release: name, failed: null, commits: commitsOf.get(release)! }
    })
    return [repo.key, deployments] as const
  })
  return new Map(found)
}

/** Takes out each commit whose change an earlier successful deployment had in another form, such as a backport. */
export function dropCopies(deployments: Deployment[], ties: Ties): void {
  const delivered = new Uint8Array(deployments[0]?.repo.commits ?? 0)
  for (const deployment of deployments) {
    const { commits, failed } = deployment
    deployment.commits = commits.filter(
      (commit) => !ties.has(commit) || ![...ties.get(commit)!.equals].some((other) => delivered[other]),
    )
    if (!failed) for (const commit of commits) delivered[commit] = 1
  }
}

export const youngDays = 90

async function markFirsts(context: QueryContext, firsts: Deployment[]): Promise<void> {
  if (firsts.length === 0) return
  const repos = firsts.map(({ repo }) => repo)
  const marks = new Map(firsts.map(({ repo, commits }) => [repo.key, marksOf(repo, commits)]))
  const rows = await selectFromChunks<{ repo_key: string }>(
    context,
    sql`SELECT repo_key FROM model_commits
        WHERE ${inChunks(repos)} AND ${isMarked(repos, (key) => marks.get(key))} AND sort_time > ${undated}
        GROUP BY repo_key HAVING max(sort_time) > min(sort_time) + INTERVAL ${youngDays} DAY`,
  )
  const old = new Set(rows.map(({ repo_key }) => repo_key))
  for (const deployment of firsts) deployment.first = old.has(deployment.repo.key) ? 'baseline' : 'young'
}
