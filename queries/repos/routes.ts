// What is stored of one repository: the questions that let backfill keep no state.
import type { FastifyInstance } from 'fastify'
import type { Detail } from '../../schemas/events.ts'
import { firstName, suffixedKey } from '../../schemas/repo-key.ts'
import type { Lookup, Missing, StoredRepo } from '../../schemas/stored.ts'
import type { Warehouse } from '../../storage/warehouse/warehouse.ts'
import { checkCovers, commitIds, idList, repoName as name, withIdList } from './requests.ts'

const details: Detail[] = ['shallow', 'plain', 'line_counts']

export function repoRoutes(app: FastifyInstance, { warehouse }: { warehouse: Warehouse }): void {
  const querystring = { type: 'object', required: ['name'], properties: { name, key: name } }
  app.get<{ Querystring: { name: string; key?: string } }>(
    '/v1/repos/lookup',
    { schema: { querystring }, config: { access: ['ingest', 'read'] } },
    async ({ caller, query }) => {
      checkCovers(caller, query.key === undefined ? query.name : firstName(query.key))
      const found = await lookUp(warehouse, query)
      if (caller.role === 'ingest') checkCovers(caller, firstName(found.key))
      else if (found.stored) checkCovers(caller, found.stored.name)
      return found
    },
  )

  const body = {
    type: 'object',
    required: ['key', 'detail', 'commits'],
    properties: { key: name, detail: { enum: details }, commits: commitIds },
  }
  app.post<{ Body: { key: string; detail: Detail; commits: string[] } }>(
    '/v1/repos/missing',
    { schema: { body }, bodyLimit: 2 ** 21, config: { access: ['ingest'] } },
    async ({ caller, body: { key, detail, commits } }): Promise<Missing> => {
      checkCovers(caller, firstName(key))
      const held = await warehouse.select<{ commit: string; stored: number }>(
        `SELECT lower(hex(id)) AS commit, max(home) >= {digit:String} AS stored FROM memberships
         WHERE repo_key = {key:String} AND id IN (SELECT unhex(arrayJoin(${idList(commits)}))) GROUP BY id`,
        { key, digit: String(details.indexOf(detail)) },
        withIdList,
      )
      const stored = new Set(held.filter((row) => row.stored).map((row) => row.commit))
      return { missing: commits.filter((commit) => !stored.has(commit)), held: held.length }
    },
  )
}

/** Finds a repository by its key if that is given, else by its name. */
async function lookUp(warehouse: Warehouse, { name, key }: { name: string; key?: string }): Promise<Lookup> {
  const candidates = await warehouse.select<Omit<StoredRepo, 'holdsCommits' | 'mark'> & { key: string }>(
    `SELECT repo_key AS key, repo AS name, toBool(hidden) AS hidden, toBool(ifNull(hooked, 0)) AS hooked, stamp,
            toBool(branch_stamp > 0 AND refs_stamp > 0) AS listed
     FROM repos WHERE repo = {name:String} OR splitByString('//', repo_key)[1] = {first:String}`,
    { name, first: firstName(key ?? name) },
  )
  const found = candidates.find((repo) => (key === undefined ? repo.name === name : repo.key === key))
  if (!found) {
    const used = new Set(candidates.map((repo) => repo.key))
    let unused = name
    for (let number = 2; used.has(unused); number++) unused = suffixedKey(name, String(number))
    return { key: key ?? unused, stored: null }
  }
  const [more] = await warehouse.select<Pick<StoredRepo, 'holdsCommits' | 'mark'>>(
    `SELECT toBool(EXISTS (SELECT 1 FROM memberships WHERE repo_key = {key:String})) AS holdsCommits,
            (SELECT argMax(value, time) FROM facts WHERE kind = 'backfilled' AND repo_key = {key:String}) AS mark`,
    { key: found.key },
  )
  const { key: foundKey, ...stored } = found
  return { key: foundKey, stored: { ...stored, ...more! } }
}
