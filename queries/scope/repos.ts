// Which repositories a question is about, and what state their rows are in.
import { HttpError } from '../../runtime/errors.ts'
import type { Caller } from '../../runtime/http-server.ts'
import { repoMatcher } from '../../runtime/repo-glob.ts'
import { type QueryContext, listed } from '../context.ts'
import { commitKey, salt } from '../keys.ts'
import { isIn, mapped, type Sql, sql } from '../../storage/warehouse/sql.ts'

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
export async function findRepos(
  select: QueryContext['select'],
  caller: Caller,
  globs: string[],
): Promise<Repo[]> {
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
export function perRepo<R extends Repo>(repos: R[], valueOf: (repo: R) => string | number): Sql {
  const pairs = repos.map((repo) => [repo.key, valueOf(repo)] as const)
  if (pairs.length <= 1) return sql`${pairs[0]?.[1] ?? sql`NULL`}`
  return mapped(sql`repo_key`, pairs, typeof pairs[0]![1] === 'number' ? sql`toInt64(0)` : '')
}

export const repoName = (repos: Repo[]) => perRepo(repos, ({ name }) => name)

/** On `memberships`. */
export const onDefaultBranch = (repos: Repo[]) =>
  sql`stamp >= ${perRepo(repos, ({ branchStamp }) => branchStamp)}`

/** The refs that exist now and lead to a commit: `repo_key`, `ref`, and the commit's `key`. */
export const liveRefs = (repos: Repo[], condition: Sql) => sql`
  SELECT repo_key, ref, toString(${commitKey(sql`peeled`)}) AS key
  FROM (SELECT *, ${salt} FROM ref_rows FINAL WHERE ${inRepos(repos)} AND ${condition})
  WHERE peeled IS NOT NULL AND stamp >= ${perRepo(repos, ({ refsStamp }) => refsStamp)}`
