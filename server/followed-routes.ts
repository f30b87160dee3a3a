// The follows that this server runs itself, in its own data folder. With these routes an admin does from the page what
// `revtap follow` does on the server's machine. A forge's token goes in, and never comes out.
import { randomUUID } from 'node:crypto'
import { existsSync } from 'node:fs'
import { rm, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { FastifyRequest } from 'fastify'
import pLimit from 'p-limit'
import * as z from 'zod'
import { saveFollow } from '../api/follows.ts'
import type { QuestionParts } from '../api/questions.ts'
import { save } from '../api/save.ts'
import { checkForge } from '../follow/access.ts'
import { type AddOptions, plainUrl } from '../follow/add.ts'
import { deleteFolder, findFollow, healthOf, listRepositories, putFollow, readAll } from '../follow/local.ts'
import { recordOf } from '../follow/report.ts'
import { errorMessage, HttpError, UsageError } from '../runtime/errors.ts'
import type { App } from '../runtime/http/http-server.ts'
import { listOf, nothing, optionalBody, refusal, rowsOf, timeText } from '../runtime/http/route-schemas.ts'
import { waitUntil } from '../runtime/tasks/wait.ts'
import { everyText, forgeKinds, parseEvery } from '../schemas/follows.ts'
import type { Sql } from '../storage/warehouse/sql.ts'

const [text, count, flag] = [z.string(), z.number(), z.boolean()]
const [params, unknown] = [
  z.strictObject({ name: text }),
  refusal('This server runs no follow of that name.'),
]
const patterns = listOf(text.min(1).max(1024), 1000)
const changes = z.strictObject({
  token: text.max(20_000).nullish().describe("The forge's token or an App's private key. Null forgets it."),
  app_id: text.max(100).optional(),
  every: text.refine(parseEvery, 'must be a time from 5s to 1d, such as 30s, 5m or 1h').optional(),
  line_stats: flag.optional(),
  causes: flag.optional(),
  exclude_repos: patterns.optional().describe('All the patterns, in place of the earlier ones.'),
  exclude_refs: patterns.optional().describe('All the patterns, in place of the earlier ones.'),
})
const saved = {
  200: z.object({ name: text, webhook: z.object({ address: text, secret: text }).nullable() }),
  424: refusal('The forge did not list its repositories.'),
}

/** A path or an SSH address would let a token read with the rights of the server's own user. */
async function checkAddress(url: string): Promise<void> {
  if (!/^https?:/.test(url))
    throw new UsageError(
      'the address must start with https:// or http://: add any other with `revtap follow add`',
    )
  await checkForge(new URL(url))
}

type Parts = Pick<QuestionParts, 'settings' | 'log' | 'warehouse'> & { runsFollows: boolean }

export function followedRoutes(app: App, { settings, log, warehouse, runsFollows }: Parts): void {
  // A change is finished even if its caller leaves, and reads before it writes.
  const select = <Row>(query: Sql) => warehouse.select<Row>(query)
  const oneAtATime = pLimit(1)

  async function store(request: FastifyRequest, place: AddOptions, body: z.output<typeof changes>) {
    const options: AddOptions = {
      ...place,
      ...{ token: body.token === null ? false : body.token, appId: body.app_id, exclude: false },
      ...{ every: parseEvery(body.every ?? ''), lineStats: body.line_stats, causes: body.causes },
      excludeRepo: body.exclude_repos ?? place.excludeRepo,
      excludeRef: body.exclude_refs ?? place.excludeRef,
    }
    let hasAnswered = false
    const { follow, webhook } = await putFollow(settings, options, (follow) => {
      hasAnswered = true
      request.audit.note('follow add', follow.name, follow.url)
      return saveFollow(log, select, request.caller, follow.id, recordOf(follow))
    }).catch((error: unknown) => {
      throw hasAnswered || error instanceof HttpError ? error : new HttpError(424, errorMessage(error))
    })
    return { name: follow.name, webhook: webhook ? { address: webhook, secret: follow.secret } : null }
  }

  app.get(
    '/v1/followed',
    {
      schema: {
        summary: "List the follows in this server's data folder, with their settings",
        response: {
          200: rowsOf({
            ...{ id: text, name: text, url: text, kind: z.enum(forgeKinds), every: text },
            ...{ has_token: flag, app_id: text.nullable(), line_stats: flag, causes: flag },
            ...{ exclude_repos: z.array(text), exclude_refs: z.array(text) },
            ...{ repositories: count, left_out: count, last_good_round: timeText.nullable() },
            ...{ stale: flag, failing: z.array(text) },
          }).extend({ can_add: flag.describe('This server has the role `follow`.') }),
        },
      },
    },
    async () => {
      const rows = (await readAll(settings)).map(async (local) => {
        const { id, name, url, kind, ...follow } = local.follow
        return {
          ...{ id, name, url, kind, every: everyText(follow.every), has_token: Boolean(follow.token) },
          ...{ app_id: follow.appId ?? null, line_stats: follow.lineStats, causes: follow.causes },
          ...{ exclude_repos: follow.excludeRepos, exclude_refs: follow.excludeRefs },
          ...(await healthOf(local)),
        }
      })
      return { rows: await Promise.all(rows), can_add: runsFollows }
    },
  )

  app.post(
    '/v1/followed',
    {
      schema: {
        summary: 'Follow an organisation, a group, a user or one repository, on this server',
        body: changes.extend({
          url: text.max(2000),
          kind: z.enum(forgeKinds).optional(),
          name: text.min(1).optional(),
        }),
        response: {
          ...saved,
          409: refusal('It is followed already, or this server lacks the role `follow`.'),
        },
      },
    },
    (request) =>
      oneAtATime(async () => {
        const { kind, name, url: given } = request.body
        if (!runsFollows)
          throw new HttpError(
            409,
            'this server lacks the role `follow`: run `revtap follow add` where that runs',
          )
        const url = plainUrl(given)
        await checkAddress(url)
        const earlier = (await readAll(settings)).find(
          ({ follow }) => follow.url.toLowerCase() === url.toLowerCase(),
        )
        if (earlier)
          throw new HttpError(409, `it is followed already, as "${earlier.follow.name}": change that one`)
        return store(request, { url, kind, name }, request.body)
      }),
  )

  app.put(
    '/v1/followed/:name',
    {
      schema: {
        summary: "Change the settings that are given, keep the others, and give the webhook's secret again",
        params,
        body: changes,
        response: { ...saved, 404: unknown },
      },
    },
    (request) =>
      oneAtATime(async () => {
        const {
          name,
          url,
          repos = [],
          excludeRepos,
          excludeRefs,
        } = (await findFollow(settings, request.params.name)).follow
        const listed = repos.map(({ url, name }) => ({ source: url, name }))
        const place = url ? { url } : { list: { file: name, listed } }
        return store(
          request,
          { ...place, name, excludeRepo: excludeRepos, excludeRef: excludeRefs },
          request.body,
        )
      }),
  )

  app.get(
    '/v1/followed/:name/repos',
    {
      schema: {
        summary: "List a follow's repositories, and why any is left out or fails",
        params,
        response: {
          200: rowsOf({
            repo: text,
            checked: timeText.nullable(),
            failing: text.nullable(),
            left_out: text.nullable(),
          }),
          404: unknown,
        },
      },
    },
    async ({ params }) => ({ rows: await listRepositories(settings, params.name) }),
  )

  app.post(
    '/v1/followed/:name/sync',
    {
      config: { audit: false },
      schema: {
        summary: 'Start a round now, and wait up to 20 s for its end',
        params,
        body: optionalBody({}),
        response: { 200: z.object({ ended: flag }), 404: unknown },
      },
    },
    async ({ params }) => {
      // Whatever runs the follow deletes this file when its round has ended.
      const asked = join((await findFollow(settings, params.name)).folder.requests, `${randomUUID()}.sync`)
      await writeFile(asked, '')
      const ended = await waitUntil(async () => !existsSync(asked), AbortSignal.timeout(20_000))
      await rm(asked, { force: true })
      return { ended }
    },
  )

  app.delete(
    '/v1/followed/:name',
    {
      schema: {
        summary: "Stop following, delete the forge's token and the mirrors, and keep the rows",
        params,
        response: { 200: nothing, 404: unknown },
      },
    },
    ({ params, audit }) =>
      oneAtATime(async () => {
        const { folder, follow } = await findFollow(settings, params.name)
        audit.note('follow remove', follow.name, follow.url)
        await deleteFolder(folder)
        await save(log, select, [{ kind: 'follow', name: follow.id, value: null }])
        return {}
      }),
  )
}
