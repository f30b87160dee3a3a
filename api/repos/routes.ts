// What is stored of a repository: the questions that let backfill keep no state.
import * as z from 'zod'
import type { App, Caller } from '../../runtime/http-server.ts'
import { listOf, rowsOf } from '../../runtime/route-schemas.ts'
import type { Detail } from '../../schemas/events.ts'
import { firstName } from '../../schemas/repo-key.ts'
import { type Home, type Lookup, lookupsPerRequest, type Missing } from '../../schemas/stored.ts'
import type { Warehouse } from '../../storage/warehouse/warehouse.ts'
import { type Asked, lookUp } from './lookup.ts'
import { checkCovers, commitIds, idList, refusal, repoName as name, withIdList } from './requests.ts'

const details: Detail[] = ['shallow', 'plain', 'line_counts']
const [text, flag, detail] = [z.string(), z.boolean(), z.enum(details)]
const stored = z.object({
  name: text,
  hidden: flag,
  hooked: flag,
  stamp: z.number(),
  listed: flag,
  holdsCommits: flag,
  mark: text.nullable(),
})

export function repoRoutes(app: App, { warehouse }: { warehouse: Warehouse }): void {
  const forBackfill = { bodyLimit: 2 ** 22, config: { access: ['ingest' as const] } }

  app.post(
    '/v1/repos/lookup',
    {
      config: { access: ['ingest', 'read'] },
      schema: {
        summary: "Find the keys that repositories' rows are stored under",
        description: 'For a name that is not in use, it gives a key that was never used.',
        body: z.strictObject({
          repos: listOf(z.strictObject({ name, key: name.optional() }), lookupsPerRequest),
        }),
        response: {
          200: z.object({
            rows: z.array(
              z.union([z.object({ key: text, stored: stored.nullable() }), z.object({ error: text })]),
            ),
          }),
        },
      },
    },
    async ({ caller, body }) => {
      const found = await lookUp(warehouse, body.repos)
      return {
        rows: found.map((lookup, index) =>
          maySee(caller, body.repos[index]!, lookup) ? lookup : { error: refusal(caller) },
        ),
      }
    },
  )

  app.post(
    '/v1/repos/missing',
    {
      ...forBackfill,
      schema: {
        summary: 'Ask which of some commits are not yet stored',
        body: z.strictObject({ key: name, detail, commits: commitIds }),
        response: { 200: z.object({ missing: z.array(text), held: z.number() }) },
      },
    },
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

  app.post(
    '/v1/repos/homes',
    {
      ...forBackfill,
      schema: {
        summary: 'Ask which of some commits another repository stores',
        body: z.strictObject({ detail, probes: commitIds, commits: commitIds }),
        response: { 200: rowsOf({ key: text, detail, commits: z.array(text) }) },
      },
    },
    async ({ caller, body: { detail, probes, commits } }): Promise<{ rows: Home[] }> => {
      if (caller.repos !== null) return { rows: [] } // it must not learn what others hold
      // The index on ids is of use for only a few at once. So a few find the repositories, and those are read.
      const shareable = `FROM commit_rows WHERE shareable AND detail >= ${details.indexOf(detail)}`
      const holders = await warehouse.select<{ key: string }>(
        `SELECT DISTINCT repo_key AS key ${shareable} AND lower(hex(id)) IN ${idList(probes)} LIMIT 100`,
        {},
        withIdList,
      )
      if (holders.length === 0) return { rows: [] }
      const rows = await warehouse.select<{ key: string; level: number; commits: string[] }>(
        `SELECT best.2 AS key, best.1 AS level, groupArray(lower(hex(id))) AS commits
         FROM (SELECT id, max((detail, toString(repo_key))) AS best ${shareable} AND repo_key IN {keys:Array(String)}
               AND id IN (SELECT unhex(arrayJoin(${idList(commits)}))) GROUP BY id)
         GROUP BY best`,
        { keys: holders.map(({ key }) => key) },
        withIdList,
      )
      return { rows: rows.map(({ key, level, commits }) => ({ key, detail: details[level]!, commits })) }
    },
  )
}

/** An ingest token goes by the name in the key, as the collector does, and a read token by the name now. */
function maySee(caller: Caller, asked: Asked, { key, stored }: Lookup): boolean {
  if (caller.role === 'ingest')
    return caller.covers(firstName(key)) && (asked.key !== undefined || caller.covers(asked.name))
  return caller.covers(stored?.name ?? firstName(key))
}
