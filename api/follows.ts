// The routes by which a follow's worker tells the server of it, and asks what is stored already.
import * as z from 'zod'
import type { QueryContext } from '../queries/context.ts'
import { type Caller, notCovered } from '../runtime/auth/caller.ts'
import { HttpError, UsageError } from '../runtime/errors.ts'
import type { App } from '../runtime/http/http-server.ts'
import { listOf, nothing, optionalBody, refusal, rowsOf, timeText } from '../runtime/http/route-schemas.ts'
import { nextStamp } from '../runtime/stamp.ts'
import {
  type FollowRecord,
  followSchema,
  type Health,
  healthSchema,
  isStale,
  mostBehind,
  mostRepos,
} from '../schemas/follows.ts'
import { firstName } from '../schemas/repo-key.ts'
import { readEraser } from '../storage/warehouse/erasures.ts'
import { readFollowHealth, readFollows } from '../storage/warehouse/follows.ts'
import type { RepoScope } from '../storage/warehouse/repo-scope.ts'
import { sql } from '../storage/warehouse/sql.ts'
import type { QuestionParts } from './questions.ts'
import { repoName as key, selectFor } from './repos/requests.ts'
import { save } from './save.ts'

const mostFollows = 1000

const [text, count] = [z.string(), z.number()]
const params = z.strictObject({ id: text.regex(/^[0-9a-f]{32}$/, 'must be 32 hex digits') })
const round = z.strictObject({
  ...healthSchema.shape,
  now: count.describe("The worker's clock, by which the other times are."),
  current: listOf(key, mostRepos).describe('The keys of the repositories that were current at `good`.'),
  behind: listOf(healthSchema.extend({ key }), mostBehind),
})

/** Adding a follow again, after its folder was lost, ends the record of the lost one. */
export async function saveFollow(
  log: QuestionParts['log'],
  select: QueryContext['select'],
  caller: Caller,
  id: string,
  follow: FollowRecord,
): Promise<void> {
  const others = (await readFollows(select)).filter((other) => other.id !== id)
  if (others.length >= mostFollows) throw new UsageError(`there can be at most ${mostFollows} follows`)
  const lost = others.filter(
    (other) => other.url === follow.url && other.name === follow.name && isStale(other, other.every),
  )
  await save(log, select, [
    { kind: 'follow', name: id, value: JSON.stringify(follow) },
    ...(caller.repos === null ? lost : []).map((other) => ({
      kind: 'follow' as const,
      name: other.id,
      value: null,
    })),
  ])
}

export function followRoutes(
  app: App,
  { log, warehouse, scope }: QuestionParts & { scope: RepoScope },
): void {
  const config = { access: ['ingest' as const], audit: false as const }
  const noteOf = (kind: string, repo_key: string, name: string, health: Health, time: number) => ({
    ...{ kind, repo_key, name, time },
    value: JSON.stringify(health),
  })

  app.get(
    '/v1/follows',
    {
      schema: {
        summary: 'List the follows of all machines',
        response: {
          200: rowsOf({
            id: text,
            ...followSchema.omit({ changed: true }).shape,
            repositories: count,
            last_good_round: timeText.nullable(),
            stale: z.boolean(),
            failing: z.array(text),
          }),
        },
      },
    },
    async (_, reply) => ({
      rows: (await readFollowHealth(selectFor(warehouse, reply))).map(
        ({ id, name, url, kind, every, host, ...follow }) => ({
          ...{ id, name, url, kind, every, host },
          repositories: follow.repos,
          last_good_round: follow.good ? new Date(follow.good).toISOString() : null,
          stale: follow.isStale || follow.behind.some(({ isStale }) => isStale),
          failing: [
            ...(follow.cause ? [follow.cause] : []),
            ...follow.behind.map(({ repo, cause }) => `${repo}: ${cause}`),
          ],
        }),
      ),
    }),
  )

  // An id is random, and only an admin can list them. So an ingest token reaches no follow but its own.
  app.put(
    '/v1/follows/:id',
    {
      config,
      bodyLimit: 2 ** 23,
      schema: {
        summary: 'Tell the server of a follow, and of its last round',
        params,
        body: z.strictObject({ follow: followSchema, round: round.optional() }),
        response: { 200: nothing },
      },
    },
    async ({ params: { id }, body: { follow, round }, caller, audit }, reply) => {
      const select = selectFor(warehouse, reply)
      const [all, eraser, covers] = await Promise.all([
        readFollows(select),
        readEraser(warehouse),
        scope.of(caller),
      ])
      const stored = all.find((other) => other.id === id)
      const isChanged =
        !round || stored?.every !== follow.every || (follow.changed ?? 0) > (stored.changed ?? 0)
      if (isChanged || stored.host !== eraser.text(follow.host)) {
        // A machine with a new name has changed no setting.
        if (isChanged) audit.note('follow add', follow.name, follow.url)
        await saveFollow(log, select, caller, id, follow)
      }
      if (!round) return {}

      const repos = [...round.current.map((key) => ({ key, ...round, cause: null })), ...round.behind]
      if (!repos.every(({ key }) => covers(key))) throw notCovered(caller, 'every repository of the follow')
      const [now, time] = [Date.now(), nextStamp(stored?.reported ?? 0)]
      const onOwnClock = ({ good, since, cause }: Health): Health => ({
        good: good && Math.round(Math.min(good + now - round.now, now)),
        since: Math.round(Math.min(since + now - round.now, now)),
        cause: cause && eraser.text(cause),
      })
      await warehouse.insert('facts', [
        noteOf('follow_round', '', id, onOwnClock(round), time),
        ...repos.flatMap((repo) => {
          const key = eraser.repoName(repo.key)
          return eraser.hasRepo(key) ? [] : noteOf('checked', key, id, onOwnClock(repo), time)
        }),
      ])
      return {}
    },
  )

  app.delete(
    '/v1/follows/:id',
    {
      config,
      schema: {
        summary: 'Forget a follow, and keep its rows',
        params,
        response: { 200: nothing, 404: refusal('No follow has that id.') },
      },
    },
    async ({ params: { id }, audit }, reply) => {
      const select = selectFor(warehouse, reply)
      const stored = (await readFollows(select)).find((other) => other.id === id)
      if (!stored) throw new HttpError(404, 'no follow has that id: see `revtap follow list`')
      audit.note('follow remove', stored.name, stored.url)
      await save(log, select, [{ kind: 'follow', name: id, value: null }])
      return {}
    },
  )

  app.post(
    '/v1/repos/checked',
    {
      config,
      schema: {
        summary: 'Note that a backfill has just found these repositories current',
        body: z.strictObject({ keys: listOf(key, 1000) }),
        response: { 200: nothing },
      },
    },
    async ({ body, caller }) => {
      const [eraser, covers, now] = [await readEraser(warehouse), await scope.of(caller), Date.now()]
      if (!body.keys.every(covers)) throw notCovered(caller)
      const keys = body.keys.map(eraser.repoName).filter((key) => !eraser.hasRepo(key))
      const health = { good: now, since: now, cause: null }
      if (keys.length > 0)
        await warehouse.insert(
          'facts',
          keys.map((key) => noteOf('checked', key, '', health, now)),
        )
      return {}
    },
  )

  app.post(
    '/v1/repos/forge-ids',
    {
      config,
      schema: {
        summary: "List the forge's id of each repository that was ever followed",
        body: optionalBody({}),
        response: { 200: rowsOf({ key: text, id: text }) },
      },
    },
    async ({ caller }, reply) => {
      const rows = await selectFor(
        warehouse,
        reply,
      )<{ key: string; id: string }>(sql`
        SELECT repo_key AS key, assumeNotNull(value) AS id FROM facts FINAL WHERE kind = 'forge_id' AND value IS NOT NULL
        ORDER BY time`)
      const covers = await scope.of(caller)
      return { rows: rows.filter(({ key }) => covers(key) && caller.covers(firstName(key))) }
    },
  )

  app.post(
    '/v1/repos/last-updates',
    {
      config,
      schema: {
        summary: "Get the last stored update of each of a repository's refs",
        body: z.strictObject({ key }),
        response: { 200: rowsOf({ ref: text, time: count, rev: text }) },
      },
    },
    async ({ body, caller }, reply) => {
      if (!(await scope.of(caller))(body.key)) throw notCovered(caller)
      const rows = await selectFor(
        warehouse,
        reply,
      )<{ ref: string; last: number; rev: string }>(sql`
        SELECT ref, toUnixTimestamp64Milli(max(time)) AS last, lower(hex(argMax(new_rev, time))) AS rev
        FROM ref_update_rows FINAL WHERE repo_key = ${body.key} AND NOT withdrawn GROUP BY ref`)
      return { rows: rows.map(({ ref, last, rev }) => ({ ref, time: last, rev })) }
    },
  )
}
