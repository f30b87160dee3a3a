// Lists, renames and hides repositories. Each change is a `setting` event, so a replay of the archive keeps it.
import pLimit from 'p-limit'
import * as z from 'zod'
import { readVersions } from '../../model/store/versions.ts'
import { HttpError, UsageError } from '../../runtime/errors.ts'
import type { App } from '../../runtime/http/http-server.ts'
import { repoPattern } from '../../runtime/auth/repo-glob.ts'
import { refusal, rowsOf, timeText } from '../../runtime/http/route-schemas.ts'
import { firstName, nameFault } from '../../schemas/repo-key.ts'
import type { EventLog } from '../../storage/log/event-log.ts'
import type { Warehouse } from '../../storage/warehouse/warehouse.ts'
import { type Change, save } from '../save.ts'
import { waitForWarehouse } from '../../storage/log/catch-up.ts'
import { followedKeys, lastChecks } from '../../storage/warehouse/follows.ts'
import { readSaved } from '../../storage/warehouse/saved.ts'
import { type Sql, sql } from '../../storage/warehouse/sql.ts'
import { repoName, type Select, selectFor } from './requests.ts'

interface Listed {
  repo: string
  key: string
  hidden: boolean
  hooked: boolean
  default_ref: string | null
  refs_read: string | null
  followed: boolean
  checked: string | null
}

const [text, flag] = [z.string(), z.boolean()]
const changed = { 200: z.object({ first_name: text }), 404: refusal('No repository has that name.') }

export function nameRoutes(app: App, { log, warehouse }: { log: EventLog; warehouse: Warehouse }) {
  const list = (select: Select, condition: Sql) =>
    select<Listed>(sql`
       SELECT repo, repo_key AS key, toBool(hidden) AS hidden, toBool(ifNull(hooked, 0)) AS hooked, default_ref,
              toDateTime(nullIf(intDiv(stamp, 1000), 0), 'UTC') AS refs_read, toBool(repo_key IN ${followedKeys}) AS followed,
              toDateTime(nullIf(intDiv(greatest(stamp, good), 1000), 0), 'UTC') AS checked
       FROM repos LEFT JOIN ${lastChecks} AS c USING (repo_key) WHERE ${condition} ORDER BY repo`)

  app.get(
    '/v1/repos',
    {
      config: { access: ['read'] },
      schema: {
        summary: 'List the repositories',
        description: 'Only an admin sees the hidden ones.',
        response: {
          200: rowsOf({
            repo: text,
            first_name: text.nullable(),
            hidden: flag,
            hooked: flag,
            deleted: flag.describe('It is gone from its git server.'),
            default_ref: text.nullable(),
            refs_read: timeText.nullable(),
            followed: flag,
            checked: timeText.nullable().describe('When it was last found current, also if nothing was new.'),
          }).extend({
            versions: z
              .record(text, text)
              .describe('For each repository, a text that changes when its data does.'),
          }),
        },
      },
    },
    async ({ caller }, reply) => {
      const covered = sql`NOT hidden AND match(repo, ${repoPattern(caller.repos ?? '*')})`
      const select = selectFor(warehouse, reply)
      const visible = await list(select, caller.role === 'admin' ? sql`true` : covered)
      const deleted = new Set(
        (await readSaved(select, ['deleted'], sql`true`)).deleted.map(({ repo_key }) => repo_key),
      )
      // The name that a repository was first recorded under may be one that the token does not cover.
      const rows = visible.map(({ key, ...row }) => ({
        ...row,
        deleted: deleted.has(key),
        first_name: caller.covers(firstName(key)) ? firstName(key) : null,
      }))
      const versionOf = await readVersions(select, caller.repos === null)
      return { rows, versions: Object.fromEntries(visible.map(({ repo, key }) => [repo, versionOf(key)])) }
    },
  )

  // Changes run one at a time, and each first waits for earlier events to land, so that no name is given twice.
  const oneAtATime = pLimit(1)
  const change = (name: string, decide: (repo: Listed, all: Listed[]) => Omit<Change, 'repo_key'>) =>
    oneAtATime(async () => {
      await waitForWarehouse(log, AbortSignal.timeout(30_000))
      const select: Select = (query) => warehouse.select(query)
      const all = await list(select, sql`true`)
      const found = all.find(({ repo }) => repo === name)
      if (!found)
        throw new HttpError(404, `no repository is named ${JSON.stringify(name)}: see \`revtap repo list\``)
      await save(log, select, [{ ...decide(found, all), repo_key: found.key }])
      return { first_name: firstName(found.key) }
    })

  app.post(
    '/v1/repos/rename',
    {
      schema: {
        summary: "Change a repository's name, and keep its history",
        body: z.strictObject({ name: repoName, to: repoName }),
        response: { ...changed, 409: refusal('Another repository has the new name.') },
      },
    },
    ({ body: { name, to }, audit }) => {
      audit.note('repo rename', name, 'to', to)
      const fault = nameFault(to)
      if (fault) throw new UsageError(`the new name is not valid: ${fault}`)
      return change(name, ({ key }, all) => {
        const holder = all.find((other) => other.repo === to && other.key !== key)
        if (!holder) return { kind: 'name', value: to }
        const whose = holder.hidden ? 'a hidden repository' : 'another repository'
        throw new HttpError(409, `${whose} is named ${JSON.stringify(to)}: rename that one first`)
      })
    },
  )

  for (const [action, summary, value] of [
    ['hide', 'Take a repository out of all answers', 'true'],
    ['unhide', 'Bring a hidden repository back', null],
  ] as const) {
    app.post(
      `/v1/repos/${action}`,
      { schema: { summary, body: z.strictObject({ name: repoName }), response: changed } },
      ({ body, audit }) => {
        audit.note(`repo ${action}`, body.name)
        return change(body.name, () => ({ kind: 'hidden', value }))
      },
    )
  }
}
