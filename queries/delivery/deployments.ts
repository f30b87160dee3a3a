// The deployments of a period, each with the commits that it was the first to bring. Releases stand in where a repository
// has reported none.
import { carriedBy, deploymentsIn, hour } from '../../model/deployments.ts'
import { inChunks } from '../../model/store/state.ts'
import type { Ties } from '../../model/ties.ts'
import { groupBy } from '../../runtime/group.ts'
import { sql } from '../../storage/warehouse/sql.ts'
import type { QueryContext } from '../context.ts'
import { mapGraphs, type ModelledRepo, selectFromChunks, undated } from '../scope/models.ts'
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
  /** Nothing is known to have been deployed before it. */
  isFirst: boolean
  /** It is the first of a history that was old by then, so its commits may have been running for years. */
  isBaseline?: boolean
}

/** By repository, all the deployments that these reports of one environment tell of, oldest first. */
export async function reportedDeployments(context: QueryContext, repos: ModelledRepo[], reports: Reported[]) {
  const reportsOf = groupBy(
    reports.filter(({ commit }) => commit >= 0),
    ({ key }) => key,
  )
  const reporting = repos.filter(({ key }) => reportsOf.has(key))
  const found = await mapGraphs(context, reporting, (graph, repo): Deployment[] => {
    const outcomes = deploymentsIn(reportsOf.get(repo.key)!)
    const carried = carriedBy(graph, outcomes)
    const first = outcomes.findIndex(({ failed }) => !failed)
    return outcomes.map(({ time, id, failed, recoveryHours }, at) => {
      return {
        repo,
        time,
        id,
        release: null,
        failed,
        recoveryHours,
        commits: carried[at]!,
        isFirst: at === first,
      }
    })
  })
  return withBaselines(context, found)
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
    const earlier = new Set<string | null>()
    const deployments = releases.map((release): Deployment => {
      const { name, date, id, component } = release
      const isFirst = !earlier.has(null) && !earlier.has(component)
      earlier.add(component)
      return {
        repo,
        time: date! * 1000,
        id,
        release: name,
        failed: null,
        commits: commitsOf.get(release)!,
        isFirst,
      }
    })
    return [repo.key, deployments] as const
  })
  return withBaselines(context, new Map(found))
}

/** Takes out each commit of which an earlier successful deployment had a copy, such as a backport. */
export function dropCopies(deployments: Deployment[], { changeOf }: Ties): void {
  const delivered = new Set<number | undefined>()
  for (const deployment of deployments) {
    const { commits, failed } = deployment
    deployment.commits = commits.filter((commit) => !delivered.has(changeOf.get(commit) ?? commit))
    if (!failed) for (const commit of commits) if (changeOf.has(commit)) delivered.add(changeOf.get(commit))
  }
}

export const youngDays = 90

async function withBaselines(context: QueryContext, deployments: Map<string, Deployment[]>) {
  const firsts = [...deployments.values()].flatMap((own) => own.filter(({ isFirst }) => isFirst))
  if (firsts.length === 0) return deployments
  const rows = await selectFromChunks<{ repo_key: string; began: number }>(
    context,
    sql`SELECT repo_key, toUnixTimestamp64Milli(min(author_time)) AS began FROM model_commits
        WHERE ${inChunks([...new Set(firsts.map(({ repo }) => repo))])} AND author_time > ${undated} GROUP BY repo_key`,
  )
  const began = new Map(rows.map(({ repo_key, began }) => [repo_key, began]))
  for (const first of firsts)
    first.isBaseline = first.time - (began.get(first.repo.key) ?? Infinity) > youngDays * 24 * hour
  return deployments
}
