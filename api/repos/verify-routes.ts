// Gives `verify` the stored refs and commits to compare with git. They come from the views, as analysts see them.
import * as z from 'zod'
import { withinShare } from '../../queries/limits.ts'
import { checkCovers } from '../../runtime/caller.ts'
import { abortOnDisconnect, type App } from '../../runtime/http-server.ts'
import { streamOf } from '../../runtime/route-schemas.ts'
import type { StoredState } from '../../schemas/stored.ts'
import { formats } from '../../storage/warehouse/formats.ts'
import { sql } from '../../storage/warehouse/sql.ts'
import { holdBack, type Warehouse } from '../../storage/warehouse/warehouse.ts'
import { commitIds, repoName as name, selectFor } from './requests.ts'

const [text, texts] = [z.string(), z.array(z.string())]

export function verifyRoutes(app: App, { warehouse }: { warehouse: Warehouse }): void {
  const config = { access: ['read' as const] }

  app.get(
    '/v1/repos/state',
    {
      config,
      schema: {
        summary: "Get a repository's refs, and the commits on its default branch",
        querystring: z.strictObject({ name }),
        response: {
          200: z.object({
            refs: z.array(
              z.object({
                ref: text,
                rev: text,
                commit: text.nullable(),
                is_default: z.boolean(),
                created: z.number().nullish(),
              }),
            ),
            on_default_branch: texts,
          }),
        },
      },
    },
    async ({ caller, query }, reply): Promise<StoredState> => {
      checkCovers(caller, query.name)
      const select = selectFor(warehouse, reply)
      const [refs, onBranch] = await Promise.all([
        select<StoredState['refs'][number]>(
          sql`
          SELECT ref, rev, commit, is_default, toUnixTimestamp64Milli(toDateTime64(r.created, 3)) AS created
          FROM refs AS r WHERE repo = ${query.name}`,
        ),
        select<{ commit: string }>(
          sql`SELECT commit FROM commits WHERE repo = ${query.name} AND on_default_branch`,
        ),
      ])
      return { refs, on_default_branch: onBranch.map((row) => row.commit) }
    },
  )

  app.post(
    '/v1/repos/commits',
    {
      config,
      bodyLimit: 2 ** 21,
      schema: {
        summary: 'Get commits as they are stored, to compare with git',
        body: z.strictObject({ name, commits: commitIds }),
        response: {
          200: streamOf(
            z.looseObject({
              data: z.array(z.looseObject({ id: text, parents: texts, message: text, changes: texts })),
            }),
          ),
        },
      },
    },
    async ({ caller, body: { name, commits } }, reply) => {
      checkCovers(caller, name)
      // ClickHouse's JSON is passed on without being parsed. Its `data` holds the rows, each a `StoredCommit`.
      const query = sql`
         SELECT commit AS id, arrayMap(parent -> lower(hex(parent)), c.parents) AS parents, message,
                author_name, author_email, toUnixTimestamp64Milli(c.author_time) AS author_time, author_offset,
                committer_name, committer_email, committer_offset,
                toUnixTimestamp64Milli(nullIf(sort_time, toDateTime64('1900-01-01', 0, 'UTC'))) AS committer_time,
                toBool(detail = 0) AS is_shallow,
                arrayMap((s, om, nm, ob, nb, p) -> concatWithSeparator(' ', s, om, nm, lower(hex(ob)), lower(hex(nb)), p),
                         statuses, old_modes, new_modes, old_blobs, new_blobs, paths) AS changes
         FROM held_commits AS c WHERE repo = ${name} AND commit IN (SELECT arrayJoin(splitByChar(' ', ${commits.join(' ')})))`
      const options = withinShare(caller, abortOnDisconnect(reply), {
        ...warehouse.limits,
        ...holdBack(16e6),
      })
      const answer = await warehouse.stream(query, formats.json, options)
      return reply.type('application/json').send(answer)
    },
  )
}
