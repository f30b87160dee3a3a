// Which repositories a question is about, and what state their rows are in.
import { HttpError } from '../../runtime/errors.ts'
import type { Caller } from '../../runtime/http-server.ts'
import { repoMatcher } from '../../runtime/repo-glob.ts'
import { type Ask, listed } from '../ask.ts'
import { commitKey, salt } from '../keys.ts'
import { isIn, mapped, type Sql, sql } from '../sql.ts'

export interface Repo {
  name: string
  key: string
  defaultRef: string | null
  /** When its refs were last read, or 0. */
  stamp: number
  /** Older stamps than these no longer count, on commits and on refs. */
  branchStamp: number
  refsStamp: number
  hooked: boolean
  hookedAt: number | null
}

/** A repository that the token does not cover is treated exactly as one that does not exist. */
export async function findRepos(select: Ask['select'], caller: Caller, globs: string[]): Promise<Repo[]> {
  const matchers = globs.map(repoMatcher)
  const all = await select<Repo>(sql`
    SELECT repo AS name, repo_key AS key, default_ref AS defaultRef, stamp, toBool(hooked) AS hooked,
           greatest(branch_stamp, 1) AS branchStamp, refs_stamp AS refsStamp, hooked_at AS hookedAt
    FROM repos WHERE NOT hidden ORDER BY name`)
  const covered = all.filter(({ name }) => caller.covers(name))
  const unmatched = globs.find((_, index) => !covered.some(({ name }) => matchers[index]!(name)))
  if (unmatched !== undefined) {
    const known = covered.length > 0 ? `there are ${namesOf(covered)}` : 'there are none yet'
    throw new HttpError(404, `no repository matches "${unmatched}": ${known}`)
  }
  return covered.filter(({ name }) => globs.length === 0 || matchers.some((matches) => matches(name)))
}

export const namesOf = (repos: Repo[]) => listed(repos.map(({ name }) => name))

export const inRepos = (repos: Repo[]) =>
  isIn(
    sql`repo_key`,
    repos.map(({ key }) => key),
  )

/** A value of the repository that a row's `repo_key` names. */
export function perRepo<R extends Repo, T extends string | number>(
  repos: R[],
  valueOf: (repo: R) => T,
  otherwise: T,
) {
  const pairs = repos.map((repo) => [repo.key, valueOf(repo)] as const)
  if (pairs.length === 1) return sql`${pairs[0]![1]}`
  return mapped(sql`repo_key`, pairs, typeof otherwise === 'number' ? sql`toInt64(${otherwise})` : otherwise)
}

export const repoName = (repos: Repo[]) => perRepo(repos, ({ name }) => name, '' as string)

/** On `memberships`. */
export const onDefaultBranch = (repos: Repo[]) =>
  sql`stamp >= ${perRepo(repos, ({ branchStamp }) => branchStamp, 1 as number)}`

/** The refs that exist now and lead to a commit: `repo_key`, `ref`, and the commit's `key`. */
export const liveRefs = (repos: Repo[], condition: Sql) => sql`
  SELECT repo_key, ref, toString(${commitKey(sql`peeled`)}) AS key
  FROM (SELECT *, ${salt} FROM ref_rows FINAL WHERE ${inRepos(repos)} AND ${condition})
  WHERE peeled IS NOT NULL AND stamp >= ${perRepo(repos, ({ refsStamp }) => refsStamp, 0 as number)}
  ORDER BY repo_key, ref`

export interface StoredRepo extends Repo {
  /** How many of its commits have a row, and the sum of their levels of detail. Neither ever falls. */
  stored: number
  detail: number
  /** How many commits are on the default branch, and how many of those have no row yet. */
  onBranch: number
  awaited: number
  /** The keys of the other repositories whose rows it reads. */
  homes: string[]
  /** The key of the default branch's tip or, where HEAD names no branch, of every branch's. */
  tips: bigint[]
}

/** The repositories that hold any commit, with their state. */
export async function storedRepos(ask: Ask): Promise<StoredRepo[]> {
  const { repos } = ask
  const defaultRef = perRepo(repos, (repo) => repo.defaultRef ?? '', '' as string)
  const [states, tips] = await Promise.all([
    ask.select<Omit<StoredRepo, 'tips'>>(sql`
      SELECT repo_key AS key, sumIf(commits, home != '') AS stored,
             sum(commits * toUInt8OrZero(substring(home, 1, 1))) AS detail,
             sum(on_branch) AS onBranch, sumIf(on_branch, home = '') AS awaited,
             groupUniqArrayIf(substring(home, 2), substring(home, 2) NOT IN ('') AND substring(home, 2) != repo_key) AS homes
      FROM (SELECT repo_key, home, count() AS commits, countIf(${onDefaultBranch(repos)}) AS on_branch
            FROM memberships FINAL WHERE ${inRepos(repos)} GROUP BY repo_key, home)
      GROUP BY repo_key`),
    ask.select<{ repo_key: string; keys: string[] }>(sql`
      SELECT repo_key, arraySort(groupArray((ref, key))).2 AS keys
      FROM (${liveRefs(repos, sql`startsWith(ref, 'refs/heads/') AND (${defaultRef} = '' OR ref = ${defaultRef})`)})
      GROUP BY repo_key`),
  ])
  const stateOf = new Map(states.map((state) => [state.key, state]))
  const tipsOf = new Map(tips.map(({ repo_key, keys }) => [repo_key, keys.map(BigInt)]))
  return repos
    .filter(({ key }) => stateOf.has(key))
    .map((repo) => ({ ...repo, ...stateOf.get(repo.key)!, tips: tipsOf.get(repo.key) ?? [] }))
}
