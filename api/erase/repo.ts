// Gathers what identifies a repository: its key, its names, and the commits by which a copy of it is known.
import { HttpError } from '../../runtime/errors.ts'
import type { Eraser } from '../../schemas/erasure/eraser.ts'
import type { NeedleKind, Subject } from '../../schemas/erasure/record.ts'
import { firstName } from '../../schemas/repo-key.ts'
import { among } from '../../storage/erase/repos.ts'
import { keyHash } from '../../storage/erase/scan.ts'
import { sql } from '../../storage/warehouse/sql.ts'
import type { Warehouse } from '../../storage/warehouse/warehouse.ts'

export async function findRepo(warehouse: Warehouse, known: Eraser, name: string): Promise<Subject> {
  const repos = await warehouse.select<{ repo: string; key: string; hash: string }>(
    sql`SELECT repo, repo_key AS key, toString(${keyHash()}) AS hash FROM repos`,
  )
  const found = repos.find(({ repo }) => repo === name)
  if (!found && known.whole(name, ['repo'])) return { values: [['repo', name]] }
  if (!found)
    throw new HttpError(404, `no repository is named ${JSON.stringify(name)}: see \`revtap repo list\``)

  // A backfill would bring it back under either name, unless another repository has that one now.
  const others = repos.filter((other) => other !== found)
  const names = [name, firstName(found.key)].filter((one) => !others.some(({ repo }) => repo === one))
  names.push(...(await formerNames(warehouse, found.key, others)).filter((one) => !names.includes(one)))
  const spared = others.filter(({ key }) => names.includes(firstName(key)))
  return {
    values: [
      ['key', found.key],
      ...names.map((one): [NeedleKind, string] => ['repo', one]),
      ...spared.map(({ key }): [NeedleKind, string] => ['spared', key]),
    ],
    commits: await landmarksOf(warehouse, found),
    notices: [
      'Its forks keep the commits that they share with it. A new repository can take its name, unless it has the same history.',
    ],
  }
}

/** Its custom events have the name that it had then. A name that another repository has ever had is left to that one. */
async function formerNames(warehouse: Warehouse, key: string, others: { repo: string; key: string }[]) {
  const held = await warehouse.select<{ name: string; keys: string[] }>(sql`
    SELECT assumeNotNull(value) AS name, groupUniqArray(repo_key) AS keys FROM facts FINAL
    WHERE kind = 'named' AND value IS NOT NULL GROUP BY name ORDER BY name`)
  const taken = new Set(others.flatMap(({ repo, key }) => [repo, firstName(key)]))
  return held
    .filter(({ name, keys }) => keys.every((holder) => holder === key) && !taken.has(name))
    .map(({ name }) => name)
}

/** A record must fit one event, and each of these takes 67 bytes. */
const [mostRoots, mostTips] = [2000, 100]

/**
 * The commits with no stored parent, which are the roots where the history is whole. Some tips are added, since a
 * shallow clone has no root, and a repository that was never backfilled may have no stored commit at all.
 */
async function landmarksOf(warehouse: Warehouse, repo: { hash: string }): Promise<string[]> {
  const held = sql`FROM memberships FINAL WHERE ${among([repo])} AND home != ''`
  const rows = await warehouse.select<{ commit: string }>(sql`
    SELECT * FROM (
      SELECT DISTINCT lower(hex(id)) AS commit FROM commit_rows
      WHERE repo_key IN (SELECT home_key ${held}) AND id IN (SELECT id ${held})
        AND arrayElement(parents, 1) NOT IN (SELECT id ${held})
      ORDER BY commit LIMIT ${mostRoots})
    UNION DISTINCT SELECT * FROM (
      SELECT DISTINCT lower(hex(assumeNotNull(rev))) AS commit FROM ref_rows FINAL
      WHERE ${among([repo])} AND startsWith(ref, 'refs/heads/') AND rev IS NOT NULL
      ORDER BY stamp DESC LIMIT ${mostTips})`)
  return rows.map(({ commit }) => commit)
}
