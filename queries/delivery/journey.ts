// For `commit`: what a commit replaced, what replaced it, and when it first reached each environment.
import { hour } from '../../model/deployments.ts'
import type { Ties } from '../../model/ties.ts'
import { groupBy } from '../../runtime/group.ts'
import { isAmong, sql } from '../../storage/warehouse/sql.ts'
import type { QueryContext } from '../context.ts'
import { commitRows, type ModelledRepo, pathRows, undated } from '../scope/models.ts'
import { perRepo } from '../scope/repos.ts'
import { type Chosen, firstPushes } from './candidates.ts'
import { type Deployment, reportedDeployments } from './deployments.ts'
import { readReports } from './reports.ts'
import { readTies } from './ties.ts'

export const journeyColumns = {
  first_pushed_at: 'time',
  replaces: { commit: 'commit', how: 'text', author_time: 'time', pushed_at: 'time' },
  replaced_by: 'list',
  deployments: { environment: 'text', deployed_at: 'time', commit: 'commit', lead_hours: 'fraction' },
} as const

interface Known {
  repo_key: string
  number: number
  commit: string
  written: number | null
  pushed: number | null
}

const timeText = (time: number | null) => (time === null ? null : new Date(time).toISOString())

/** Gives a function for the `journeyColumns` of one repository's commit. `numbers` has that commit in each. */
export async function readJourneys(
  context: QueryContext,
  repos: ModelledRepo[],
  numbers: Promise<Map<string, number>>,
) {
  const [numberIn, environments] = await Promise.all([numbers, deploymentsByEnvironment(context, repos)])
  const tiesOf = await readTies(context, await withPossibleSuccessors(context, repos, numberIn))
  const related = [...numberIn].flatMap(([key, number]) => {
    const ties = tiesOf.get(key)
    return [number, ...(ties?.get(number)?.replaces.keys() ?? []), ...successorsOf(number, ties)]
  })
  const chosen = sql`${commitRows(repos)} WHERE ${isAmong(sql`number`, related.map(String))}`
  const known = await context.select<Known>(sql`
    SELECT repo_key, number, commit, toUnixTimestamp64Milli(nullIf(author_time, ${undated})) AS written, pushed
    FROM (SELECT * FROM ${chosen}) AS c
    LEFT JOIN ${firstPushes(repos, sql`id IN (SELECT id FROM ${chosen})`)} AS p USING (repo_key, id)
    ORDER BY pushed, sort_time, depth, id`)

  return (key: string) => {
    const [number, ties] = [numberIn.get(key)!, tiesOf.get(key)]
    const own = known.filter(({ repo_key }) => repo_key === key)
    const [tie, successors] = [ties?.get(number), successorsOf(number, ties)]
    const { written, pushed } = tie ?? own.find((commit) => commit.number === number)!
    const forms = new Set([number, ...successors, ...(tie?.equals ?? [])])
    const delivers = ({ failed, commits }: Deployment) =>
      !failed && commits.some((commit) => forms.has(commit))
    return {
      first_pushed_at: timeText(pushed),
      replaces: own.flatMap(({ number, commit, written, pushed }) => {
        const how = tie?.replaces.get(number)
        return how ? { commit, how, author_time: timeText(written), pushed_at: timeText(pushed) } : []
      }),
      replaced_by: own.filter(({ number }) => successors.includes(number)).map(({ commit }) => commit),
      deployments: environments.flatMap(([environment, deploymentsOf]) => {
        const found = deploymentsOf.get(key)?.find(delivers)
        if (!found) return []
        const isKnown = written !== null && found.first !== 'baseline'
        const lead_hours = isKnown ? Math.round((100 * Math.max(found.time - written, 0)) / hour) / 100 : null
        return { environment, deployed_at: timeText(found.time), commit: found.id, lead_hours }
      }),
    }
  }
}

async function deploymentsByEnvironment(context: QueryContext, repos: ModelledRepo[]) {
  const reports = groupBy(await readReports(context, repos, repos), ({ environment }) => environment)
  const found: [string, Map<string, Deployment[]>][] = []
  for (const [environment, own] of reports)
    found.push([environment, await reportedDeployments(context, repos, own)])
  return found
}

const mostSuccessors = 200

/** The commit, and if it is off the default branch, the next ones to its paths or with its author time, there and off it. */
async function withPossibleSuccessors(
  { select }: QueryContext,
  repos: ModelledRepo[],
  numberIn: Map<string, number>,
): Promise<Chosen> {
  const own = sql`${commitRows(repos)} WHERE number = ${perRepo(repos, ({ key }) => numberIn.get(key) ?? -1)} AND NOT on_default_branch`
  const texts = sql`(SELECT path FROM ${pathRows(repos)} WHERE place IN (SELECT slot + arrayJoin(paths) FROM ${own}))`
  const rows = await select<{ repo_key: string; number: number }>(sql`
    SELECT repo_key, number FROM ${commitRows(repos)}
    WHERE NOT is_merge AND repo_key IN (SELECT repo_key FROM ${own}) AND sort_time >= (SELECT min(sort_time) FROM ${own})
      AND ((author_time IN (SELECT author_time FROM ${own}) AS is_version)
           OR arrayExists(p -> slot + p IN (SELECT place FROM ${pathRows(repos)} WHERE path IN ${texts}), paths))
    ORDER BY is_version DESC, sort_time LIMIT ${mostSuccessors} BY repo_key, on_default_branch`)
  const laterIn = groupBy(rows, ({ repo_key }) => repo_key)
  const chosenIn = (key: string) => [
    numberIn.get(key) ?? [],
    laterIn.get(key)?.map(({ number }) => number) ?? [],
  ]
  return new Map(repos.map((repo) => [repo, chosenIn(repo.key).flat()]))
}

/** The commits that replaced this one, and were not replaced themselves. */
function successorsOf(commit: number, ties?: Ties): number[] {
  const later = [...(ties ?? [])].filter(([, { replaces }]) => replaces.has(commit))
  return later.flatMap(([number]) => (later.some(([, { replaces }]) => replaces.has(number)) ? [] : number))
}
