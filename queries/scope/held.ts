// The commit rows of repositories. `memberships` says which commits each holds, and whose row to read.
import { commitKey, salt } from '../keys.ts'
import { isIn, type Sql, sql } from '../../storage/warehouse/sql.ts'
import { inRepos } from './repos.ts'
import type { StoredRepo } from './state.ts'

/** Up to here a set of the wanted commits takes under 100 MB. Past it, the set is of the unwanted ones. */
const mostInSet = 2_000_000

const member = sql`bitXor(reinterpretAsUInt128(id), toUInt128(cityHash64(repo_key)))`
const isOwn = sql`substring(home, 2) = repo_key`

/**
 * One row per repository and commit whose membership meets `condition`: the columns of `commit_rows`, under
 * the key of the repository that holds the commit, with `salt` and the commit's `key`.
 */
export function held(repos: StoredRepo[], condition?: Sql): Sql {
  const memberships = sql`memberships FINAL WHERE ${inRepos(repos)}`
  const homes = [...new Set(repos.flatMap((repo) => repo.homes))]
  const wanted = condition ?? sql`true`

  let ownWanted = sql`${member} IN (SELECT ${member} FROM ${memberships} AND ${isOwn} AND ${wanted})`
  if (!condition && homes.length === 0) ownWanted = sql`true`
  else if (repos.reduce((sum, { commits }) => sum + commits, 0) > mostInSet) {
    ownWanted = sql`${member} NOT IN (SELECT ${member} FROM ${memberships} AND NOT (${isOwn} AND ${wanted}))`
  }
  const own = sql`
    SELECT repo_key, * EXCEPT repo_key FROM commit_rows FINAL WHERE ${inRepos(repos)} AND ${ownWanted}`

  const borrowed = sql`
    UNION ALL
    SELECT m.repo_key, c.* EXCEPT repo_key
    FROM (SELECT * FROM commit_rows FINAL WHERE shareable AND ${isIn(sql`repo_key`, homes)}) AS c
    JOIN (SELECT repo_key, id, substring(home, 2) AS home_key FROM ${memberships} AND NOT ${isOwn} AND ${wanted}) AS m
      ON c.repo_key = m.home_key AND c.id = m.id`

  return sql`(SELECT *, ${salt}, ${commitKey(sql`id`)} AS key FROM (${own} ${homes.length > 0 ? borrowed : sql``}))`
}
