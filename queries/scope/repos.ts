// Which repositories a question is about.
import { HttpError } from '../../runtime/errors.ts'
import type { Caller } from '../../runtime/http/http-server.ts'
import { type Globs, repoPattern } from '../../runtime/auth/repo-glob.ts'
import { listed, type QueryContext, type Repo } from '../context.ts'
import { anyOf, isIn, joined, mapped, type Sql, sql } from '../../storage/warehouse/sql.ts'

/** A repository that the token does not cover is treated exactly as one that does not exist. */
export async function findRepos(
  select: QueryContext['select'],
  caller: Pick<Caller, 'repos'> & Partial<Pick<Caller, 'role'>>,
  globs: string[],
): Promise<Repo[]> {
  const matches = (glob: Globs) => sql`match(repo, ${repoPattern(glob)})`
  const covered = sql`repos WHERE NOT hidden AND ${caller.repos === null ? true : matches(caller.repos)}`
  const found = await select<Repo & { matched: number[] }>(sql`
    SELECT repo AS name, repo_key AS key, default_ref AS defaultRef, stamp, toBool(hooked) AS hooked,
           refs_stamp AS refsStamp, hooked_at AS hookedAt, [${joined(globs.map(matches))}] AS matched
    FROM ${covered} AND ${globs.length === 0 || anyOf(globs.map(matches))} ORDER BY name`)
  const unmatched = globs.find((_, index) => !found.some(({ matched }) => matched[index]))
  if (unmatched === undefined) return found

  const others = await select<{ name: string }>(sql`SELECT repo AS name FROM ${covered} ORDER BY name`)
  const known = others.length > 0 ? `there are ${namesOf(others)}` : 'there are none yet'
  const hidden = caller.role === 'admin' ? await findHidden(select, [unmatched]) : []
  const apart = hidden.length > 0 ? `, apart from the hidden ${namesOf(hidden)}` : ''
  throw new HttpError(404, `no repository matches "${unmatched}": ${known}${apart}`)
}

const findHidden = (select: QueryContext['select'], globs: string[]) =>
  select<{ name: string }>(sql`
    SELECT repo AS name FROM repos
    WHERE hidden AND ${globs.length === 0 || anyOf(globs.map((glob) => sql`match(repo, ${repoPattern(glob)})`))}
    ORDER BY name`)

/** The notice for an admin that names the hidden repositories which the question would otherwise be about. */
export async function sayHidden({ select, options }: QueryContext): Promise<string | undefined> {
  const hidden = await findHidden(select, options.repo)
  if (hidden.length > 0) return `Left out, as hidden: ${namesOf(hidden)} (see \`revtap query audit\`).`
}

export const namesOf = (repos: Pick<Repo, 'name'>[]) => listed(repos.map(({ name }) => name))

export const inRepos = (repos: Repo[]) =>
  isIn(
    sql`repo_key`,
    repos.map(({ key }) => key),
  )

/** A value of the repository that a row's `repo_key` names. `none` gives the type where there is no repository. */
export function perRepo<R extends Repo>(
  repos: R[],
  valueOf: (repo: R, index: number) => string | number,
  none: string | number = 0,
): Sql {
  const pairs = repos.map((repo, index) => [repo.key, valueOf(repo, index)] as const)
  return pairs.length <= 1 ? sql`${pairs[0]?.[1] ?? none}` : mapped(sql`repo_key`, pairs, none)
}

export const repoName = (repos: Repo[]) => perRepo(repos, ({ name }) => name, '')

export const defaultRefOf = (repos: Repo[]) => perRepo(repos, ({ defaultRef }) => defaultRef ?? '', '')
