// What the warehouse holds of each repository just now.
import type { QueryContext } from '../context.ts'
import { isIn, sql } from '../../storage/warehouse/sql.ts'
import { inRepos, liveRefs, onDefaultBranch, perRepo, type Repo } from './repos.ts'

interface Holdings {
  /** How many commits it holds, how many are on the default branch, and how many of those have no row yet. */
  commits: number
  onBranch: number
  awaited: number
  /** The keys of the other repositories whose rows it reads. */
  homes: string[]
}

export interface StoredRepo extends Repo, Holdings {
  /** The key of the default branch's tip or, where HEAD names no branch, of every branch's. */
  tips: bigint[]
  /** Changes whenever its commits, their rows or its tips may have. */
  version: string
}

/** The repositories that hold any commit, with their state. */
export async function storedRepos(context: QueryContext): Promise<StoredRepo[]> {
  const [parts, tips] = await Promise.all([
    partsOf(
      context,
      context.repos.map(({ key }) => key),
    ),
    tipsOf(context),
  ])
  const repos = context.repos
    .filter(({ key }) => parts.has(key))
    .map((repo) => ({ ...repo, version: `${parts.get(repo.key)} ${repo.branchStamp}` }))
  const holdings = await context.cache.get('holdings', repos, (missing) => holdingsOf(context, missing))
  const homeParts = await partsOf(context, [...new Set(holdings.flatMap(({ homes }) => homes))])

  return repos.map((repo, index) => {
    const [held, own] = [holdings[index]!, tips.get(repo.key) ?? []]
    const version = [repo.version, ...held.homes.map((home) => homeParts.get(home)), ...own].join(' ')
    return { ...repo, ...held, tips: own, version }
  })
}

/**
 * For each key, a hash of the data parts that hold its commits. ClickHouse never changes a part or uses its name
 * again, so no row can come or change without this changing too. Reading it costs a tenth of a count under FINAL.
 */
async function partsOf(context: QueryContext, keys: string[]): Promise<Map<string, string>> {
  if (keys.length === 0) return new Map()
  const among = isIn(sql`repo_key`, keys)
  const rows = await context.select<{ repo_key: string; hash: string }>(sql`
    SELECT repo_key, toString(sum(parts)) AS hash
    FROM (SELECT repo_key, sum(cityHash64(_part)) AS parts FROM memberships WHERE ${among} GROUP BY repo_key
          UNION ALL
          SELECT repo_key, sum(cityHash64(_part, 2)) FROM commit_rows WHERE ${among} GROUP BY repo_key)
    GROUP BY repo_key`)
  return new Map(rows.map(({ repo_key, hash }) => [repo_key, hash]))
}

async function holdingsOf(context: QueryContext, repos: Repo[]): Promise<Holdings[]> {
  const rows = await context.select<Holdings & { repo_key: string }>(sql`
    WITH substring(home, 2) AS home_key
    SELECT repo_key, sum(held) AS commits, sum(on_branch) AS onBranch, sumIf(on_branch, home = '') AS awaited,
           arraySort(groupUniqArrayIf(home_key, home != '' AND home_key != repo_key)) AS homes
    FROM (SELECT repo_key, home, count() AS held, countIf(${onDefaultBranch(repos)}) AS on_branch
          FROM memberships FINAL WHERE ${inRepos(repos)} GROUP BY repo_key, home)
    GROUP BY repo_key`)
  const found = new Map(rows.map(({ repo_key, ...holdings }) => [repo_key, holdings]))
  return repos.map(({ key }) => found.get(key) ?? { commits: 0, onBranch: 0, awaited: 0, homes: [] })
}

async function tipsOf({ repos, select }: QueryContext): Promise<Map<string, bigint[]>> {
  const head = perRepo(repos, (repo) => repo.defaultRef ?? '')
  const rows = await select<{ repo_key: string; keys: string[] }>(sql`
    SELECT repo_key, arraySort(groupArray((ref, key))).2 AS keys
    FROM (${liveRefs(repos, sql`startsWith(ref, 'refs/heads/') AND (${head} = '' OR ref = ${head})`)})
    GROUP BY repo_key`)
  return new Map(rows.map(({ repo_key, keys }) => [repo_key, keys.map(BigInt)]))
}

/** Groups of about 200,000 commits, unless one repository has more: what to work out in memory at a time. */
export function batchesOf(repos: StoredRepo[]): StoredRepo[][] {
  const batches: StoredRepo[][] = []
  let commits = Infinity
  for (const repo of repos) {
    commits += repo.commits
    if (commits > 200_000) {
      batches.push([])
      commits = repo.commits
    }
    batches.at(-1)!.push(repo)
  }
  return batches
}
