// Each deployment's outcome and each change's lead time. `delivery` sums these up, and `findings` tests them for trends.
//
// Invariant: a change counts once, for the first successful deployment that has it or a copy of it. A period chooses
// deployments, and changes nothing about them: what they brought is found from all that came before.
//
// Example: X is written on 30 March, fails to deploy on 31 March, and is deployed on 1 April. March has a failure, which
// carried X and was recovered from in a day. April has the change, with a lead time of two days.
import { hour } from '../../model/deployments.ts'
import { inChunks } from '../../model/store/state.ts'
import type { Ties } from '../../model/ties.ts'
import { UsageError } from '../../runtime/errors.ts'
import { groupBy } from '../../runtime/group.ts'
import { defaultEnvironment } from '../../schemas/deployment.ts'
import { inlineTable, type Sql, sql, where } from '../../storage/warehouse/sql.ts'
import type { QueryContext } from '../context.ts'
import type { SharedValues } from '../options.ts'
import { withCohorts } from '../scope/cohorts.ts'
import { type Scope, scopeOf } from '../scope/commits.ts'
import { filtersCommits } from '../scope/filters.ts'
import { type ModelledRepo, undated } from '../scope/models.ts'
import { readReleases } from '../scope/releases.ts'
import { defaultRefOf, inRepos } from '../scope/repos.ts'
import { firstPushes } from './candidates.ts'
import { type Deployment, dropCopies, releasedDeployments, reportedDeployments } from './deployments.ts'
import { sayFirsts, sayOutages, sayReleases, sayUnknownCommits } from './notices.ts'
import { readReports } from './reports.ts'
import { readTies } from './ties.ts'

type Context = QueryContext<SharedValues & { environment?: string }>

export interface Deliveries {
  scope: Scope
  /** Those of the period, whatever the filters on commits say. */
  deployments: Deployment[]
  /** A row for each: `cohort`, which is its index, `identity`, `deployed_at`, `failed` and `recovery_hours`. */
  outcomes: Sql
  /**
   * The row of each commit that passes the filters, beside the outcome of each deployment that carried it. It has
   * `is_change` where that succeeded, with `lead_hours` and `branch_hours`.
   */
  carried: Sql
}

/** `chooseCommits` is given a context in which the commits of any time and branch count. */
export async function deliveriesOf<Given extends Context>(
  context: Given,
  chooseCommits: (context: Given) => Promise<Scope> = scopeOf,
): Promise<Deliveries> {
  const { since, until, environment = defaultEnvironment } = context.options
  if (since && until && since >= until) throw new UsageError('--since must be before --until')
  const isInPeriod = ({ time }: { time: number }) => !(since && time < +since) && !(until && time >= +until)
  const always = { since: undefined, until: undefined, rev: undefined, release: undefined, merges: undefined }
  const scope = await chooseCommits({
    ...context,
    options: { ...context.options, ...always, 'all-branches': true },
  })

  const reports = await readReports(
    context,
    filtersCommits(context) ? scope.repos : context.repos,
    scope.repos,
    environment,
  )
  const reporting = new Set(reports.map(({ key }) => key))
  const silent = scope.repos.filter(({ key }) => !reporting.has(key))
  const isProduction = environment.toLowerCase() === defaultEnvironment
  const releases = isProduction && silent.length > 0 ? (await readReleases(context, silent)).all : []

  // Only the repositories that deployed in the period need their graphs and their ties read.
  const active = new Set([
    ...reports.filter(isInPeriod).map(({ key }) => key),
    ...releases.filter(({ date }) => isInPeriod({ time: date! * 1000 })).map(({ repo }) => repo.key),
  ])
  const repos = scope.repos.filter(({ key }) => active.has(key))
  const [reported, released] = await Promise.all([
    reportedDeployments(context, repos, reports),
    releasedDeployments(
      context,
      releases.filter(({ repo }) => active.has(repo.key)),
    ),
  ])
  const all = new Map([...reported, ...released])
  const deployments = [...all.values()].flat().filter(isInPeriod)
  const counted = deployments.filter(({ first }) => first !== 'baseline')
  const ties = await readTies(
    context,
    new Map([...groupBy(counted, ({ repo }) => repo)].map(([repo, own]) => [repo, commitsOf(repo, own)])),
  )
  for (const [key, own] of ties) dropCopies(all.get(key)!, own)
  for (const deployment of deployments) if (deployment.first === 'baseline') deployment.commits = []

  sayReleases(context, environment, silent, releases)
  sayUnknownCommits(context, reports.filter(isInPeriod))
  sayFirsts(context, deployments)
  sayOutages(context, deployments)
  const outcomes = outcomesOf(deployments)
  return { scope, deployments, outcomes, carried: carriedOf(scope, repos, deployments, outcomes, ties) }
}

/** The commits that any of a repository's deployments carried, each once. */
function commitsOf(repo: ModelledRepo, deployments: Deployment[]): number[] {
  const [isListed, all] = [new Uint8Array(repo.commits), [] as number[]]
  for (const { commits } of deployments) for (const commit of commits) isListed[commit] = 1
  for (let commit = 0; commit < repo.commits; commit++) if (isListed[commit]) all.push(commit)
  return all
}

function outcomesOf(deployments: Deployment[]): Sql {
  // Forks have the same tags. Such a release is one deployment, and has one `identity`.
  const identities = new Map<string, number>()
  const rows = deployments.map(({ time, id, release, failed, recoveryHours = null }, cohort) => {
    const key = release === null ? String(cohort) : `${id} ${release}`
    if (!identities.has(key)) identities.set(key, cohort)
    return [cohort, identities.get(key), time, failed, recoveryHours]
  })
  const types = {
    cohort: 'UInt32',
    identity: 'UInt32',
    deployed: 'Int64',
    failed: 'Nullable(Bool)',
    recovery_hours: 'Nullable(Float64)',
  }
  return sql`(SELECT *, fromUnixTimestamp64Milli(deployed, 'UTC') AS deployed_at FROM ${inlineTable(types, rows)})`
}

function carriedOf(
  scope: Scope,
  repos: ModelledRepo[],
  deployments: Deployment[],
  outcomes: Sql,
  ties: Map<string, Ties>,
): Sql {
  const cohorts = deployments.map(({ repo, commits }, cohort) => ({ key: repo.key, cohort, commits }))
  const tied = cohorts.flatMap(({ key, commits }, cohort) => {
    const own = ties.get(key)
    return (own ? commits.filter((commit) => own.has(commit)) : []).map((commit) => {
      const { written, pushed } = own!.get(commit)!
      return [cohort, commit, written, pushed]
    })
  })
  const types = {
    cohort: 'UInt32',
    number: 'UInt32',
    tie_written: 'Nullable(Int64)',
    tie_pushed: 'Nullable(Int64)',
  }
  // Where a forge merged a branch that was never pushed here, as one of a fork, its first push is not known.
  // Nor is it for a history that came with the push that made the default branch, as in an import.
  const isImport = sql`action = 'create' AND ref = ${defaultRefOf(repos)}`
  const pushes = sql`(
    SELECT repo_key, id, pushed, arrival IN (SELECT push_id FROM ref_update_rows WHERE ${inRepos(repos)} AND (via = 'merge' OR ${isImport})) AS came_late
    FROM ${firstPushes(repos)})`
  const hoursBetween = (from: Sql, to: Sql) => sql`if(${to} < ${from}, 0, ${to} - ${from}) / ${hour}`
  return sql`(
    SELECT *, NOT ifNull(failed, false) AS is_change,
           ${hoursBetween(sql`coalesce(tie_written, toUnixTimestamp64Milli(nullIf(author_time, ${undated})))`, sql`deployed`)} AS lead_hours,
           ${hoursBetween(sql`if(came_late AND ifNull(tie_pushed >= pushed, true), NULL, coalesce(tie_pushed, pushed))`, sql`toUnixTimestamp64Milli(landed_at)`)} AS branch_hours
    FROM (SELECT * FROM (SELECT * FROM ${withCohorts(where(scope.commits, inChunks(repos)), cohorts)} AS c
                         JOIN ${outcomes} AS o USING (cohort)) AS c
          LEFT JOIN ${inlineTable(types, tied)} AS t USING (cohort, number)) AS c
    LEFT JOIN ${pushes} AS p USING (repo_key, id))`
}
