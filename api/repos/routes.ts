// Tells backfill what is already stored of a repository, so that backfill needs to keep no state of its own.
import * as z from 'zod'
import { notCovered } from '../../runtime/auth/caller.ts'
import type { App } from '../../runtime/http/http-server.ts'
import { listOf, rowsOf } from '../../runtime/http/route-schemas.ts'
import { standingSchema } from '../../schemas/erasure/record.ts'
import { type Home, lookupsPerRequest, type Missing, type SharedHistory } from '../../schemas/stored.ts'
import { readEraser } from '../../storage/warehouse/erasures.ts'
import { details, SharedGraph } from '../../storage/warehouse/landing/shared-graph.ts'
import type { RepoScope } from '../../storage/warehouse/repo-scope.ts'
import { readSaved } from '../../storage/warehouse/saved.ts'
import { isIn, isOneOfIds, sql } from '../../storage/warehouse/sql.ts'
import type { Warehouse } from '../../storage/warehouse/warehouse.ts'
import { lookUpFor } from './lookup.ts'
import { commitIds, repoName as name, selectFor } from './requests.ts'

const [text, flag, detail] = [z.string(), z.boolean(), z.enum(details)]
const stored = z.object({
  name: text,
  hidden: flag,
  hooked: flag,
  followed: flag,
  stamp: z.number(),
  listed: flag,
  holdsCommits: flag,
  lacksAllRows: flag.optional(),
  hasExclusions: z.literal(true).optional(),
  mark: text.nullable(),
})

export function repoRoutes(app: App, { warehouse, scope }: { warehouse: Warehouse; scope: RepoScope }): void {
  const forBackfill = { bodyLimit: 2 ** 22, config: { access: ['ingest' as const], audit: false as const } }

  app.post(
    '/v1/repos/lookup',
    {
      config: { access: ['ingest', 'read'], audit: false },
      schema: {
        summary: "Find the keys that repositories' rows are stored under",
        description: 'For a name that is not in use, it gives a key that was never used.',
        body: z.strictObject({
          repos: listOf(z.strictObject({ name, key: name.optional() }), lookupsPerRequest),
        }),
        response: {
          200: z.object({
            rows: z.array(
              z.union([
                standingSchema.extend({ key: text, stored: stored.nullable() }),
                z.object({ error: text }),
              ]),
            ),
          }),
        },
      },
    },
    async ({ caller, body }, reply) => ({
      rows: await lookUpFor(
        caller,
        body.repos,
        selectFor(warehouse, reply),
        scope,
        await readEraser(warehouse),
      ),
    }),
  )

  app.post(
    '/v1/repos/has',
    {
      config: forBackfill.config,
      schema: {
        summary: 'Ask whether a repository is stored, without naming it',
        body: z.strictObject({
          salt: text.max(64),
          digest: text.length(64).describe("The SHA-256 of the salt and then the repository's key, in hex."),
        }),
        response: { 200: z.object({ stored: flag }) },
      },
    },
    async ({ caller, body: { salt, digest } }, reply) => {
      const found = await selectFor(
        warehouse,
        reply,
      )<{ key: string }>(
        sql`SELECT repo_key AS key FROM repos WHERE lower(hex(SHA256(concat(${salt}, repo_key)))) = ${digest}`,
      )
      const coversKey = await scope.of(caller)
      return { stored: found.some(({ key }) => coversKey(key)) }
    },
  )

  app.post(
    '/v1/repos/with-exclusions',
    {
      ...forBackfill,
      schema: {
        summary:
          'Ask whether any repository has exclusions, and for one of those that holds any of some commits',
        body: z.strictObject({ commits: commitIds }),
        response: { 200: z.object({ any: flag, holder: text.nullable() }) },
      },
    },
    async ({ caller, body: { commits } }, reply) => {
      const select = selectFor(warehouse, reply)
      const { exclusions } = await readSaved(select, ['exclusions'], sql`true`)
      const coversKey = await scope.of(caller)
      const keys = exclusions.flatMap(({ repo_key, value }) => (value && coversKey(repo_key) ? repo_key : []))
      if (keys.length === 0 || commits.length === 0) return { any: keys.length > 0, holder: null }
      const [holder] = await select<{ repo: string }>(sql`
        SELECT repo FROM repos WHERE repo_key IN (
          SELECT repo_key FROM memberships WHERE ${isIn(sql`repo_key`, keys)} AND ${isOneOfIds(sql`id`, commits)})
        ORDER BY repo LIMIT 1`)
      return { any: true, holder: holder?.repo ?? null }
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
    async ({ caller, body: { key, detail, commits } }, reply): Promise<Missing> => {
      if (!(await scope.of(caller))(key)) throw notCovered(caller)
      const held = await selectFor(
        warehouse,
        reply,
      )<{ commit: string; stored: number }>(sql`
        SELECT lower(hex(id)) AS commit, max(home) >= ${String(details.indexOf(detail))} AS stored FROM memberships
        WHERE repo_key = ${key} AND ${isOneOfIds(sql`id`, commits)} GROUP BY id`)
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
    async ({ caller, body: { detail, probes, commits } }, reply): Promise<{ rows: Home[] }> => {
      if (caller.repos !== null) return { rows: [] } // It must not learn what other repositories hold.
      const select = selectFor(warehouse, reply)
      // The index on ids helps only with a few at once, so the probes pick the repositories in which to look.
      const shareable = sql`FROM commit_rows WHERE shareable AND detail >= ${details.indexOf(detail)}`
      const holders = await select<{ key: string }>(
        sql`SELECT DISTINCT repo_key AS key ${shareable} AND ${isIn(sql`lower(hex(id))`, probes)} LIMIT 100`,
      )
      if (holders.length === 0) return { rows: [] }
      const rows = await select<{ key: string; level: number; commits: string[] }>(sql`
        SELECT best.2 AS key, best.1 AS level, groupArray(lower(hex(id))) AS commits
        FROM (SELECT id, max((detail, toString(repo_key))) AS best ${shareable}
              AND repo_key IN ${holders.map(({ key }) => key)} AND ${isOneOfIds(sql`id`, commits)} GROUP BY id)
        GROUP BY best`)
      return { rows: rows.map(({ key, level, commits }) => ({ key, detail: details[level]!, commits })) }
    },
  )

  app.post(
    '/v1/repos/behind',
    {
      ...forBackfill,
      schema: {
        summary: 'Ask whether a repository stores all that is behind some commits',
        description: 'If it does, it gives the newest of them as tips, and how many commits those reach.',
        body: z.strictObject({ key: name, detail, commits: commitIds }),
        response: { 200: z.object({ tips: z.array(text), reached: z.number() }) },
      },
    },
    async ({ caller, body: { key, detail, commits } }): Promise<SharedHistory> => {
      const none = { tips: [], reached: 0 }
      if (caller.repos !== null) return none
      const graph = await SharedGraph.read(warehouse, key, detail)
      const { commits: reached, isWhole } = graph.behind(commits)
      return isWhole ? { tips: graph.newestOf(commits), reached: reached.length } : none
    },
  )
}
