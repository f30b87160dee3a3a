// Adds, lists, tests and removes watches. The `warehouse` role delivers their messages. For admins only.
import { randomBytes } from 'node:crypto'
import * as z from 'zod'
import { answerRows } from '../queries/answer.ts'
import { HttpError, UsageError } from '../runtime/errors.ts'
import { abortOnDisconnect, type App } from '../runtime/http/http-server.ts'
import { nothing, optionalBody, quoted, refusal, rowsOf, timeText } from '../runtime/http/route-schemas.ts'
import { eraseWatch } from '../storage/warehouse/watch-texts.ts'
import { readEraser } from '../storage/warehouse/erasures.ts'
import { resume } from '../watches/holds.ts'
import { watchedQuestions, watchFormats } from '../watches/kinds.ts'
import { checkUrl, post, reasonOf } from '../watches/receiver.ts'
import { optionsOf, readStates, readWatches, removeWatch, storeWatch, type Watch } from '../watches/watch.ts'
import type { QuestionParts } from './questions.ts'

const mostWatches = 1000

const [text, count] = [z.string(), z.number()]
const name = text.regex(
  /^[\p{L}\d][\p{L}\d._-]{0,99}$/u,
  'must be up to 100 letters, digits, ".", "_" and "-"',
)
const [params, unknown] = [z.strictObject({ name: text }), refusal('No watch has that name.')]
const randomId = () => randomBytes(16).toString('hex')
const withReason = (error: string, reason: string) => (reason ? `${error}: ${reason}` : error)

export function watchRoutes(app: App, parts: QuestionParts): void {
  const { warehouse } = parts
  async function find(name: string): Promise<Watch> {
    const watch = (await readWatches(warehouse)).find((watch) => watch.name === name)
    if (!watch) throw new HttpError(404, `no watch is named ${quoted(name)}: see \`revtap watch list\``)
    return watch
  }

  app.get(
    '/v1/watches',
    {
      schema: {
        summary: 'List the watches, without their URLs and secrets',
        response: {
          200: rowsOf({
            name: text,
            question: text,
            options: text,
            format: text,
            created: timeText,
            waiting: count,
            failing: count,
            expired: count,
            paused: z.boolean().describe('The receiver answered 410. A test that succeeds ends this.'),
            waits_until: timeText.nullable(),
            last_error: text,
          }),
        },
      },
    },
    async () => ({
      rows: (await readStates(warehouse)).map(({ due, reason, ...row }) => ({
        ...row,
        waits_until: !row.paused && due > Date.now() ? new Date(due).toISOString() : null,
        last_error: withReason(row.last_error, reason),
        created: new Date(row.created).toISOString(),
      })),
    }),
  )

  app.post(
    '/v1/watches',
    {
      config: { idempotent: true },
      schema: {
        summary: "Add a watch, which posts a question's new rows",
        body: z.strictObject({
          name,
          url: text.max(4096),
          format: z.enum(watchFormats).default('json'),
          question: z.enum(watchedQuestions),
          options: z.looseObject({}).default({}).describe("As in the question's own request."),
        }),
        response: {
          200: z.object({ secret: text.describe('It cannot be shown again.') }),
          409: refusal('A watch has that name.'),
        },
      },
    },
    async ({ body, caller, audit }, reply) => {
      // The URL is a secret, and the options may hold a text that is searched for.
      audit.note('watch add', body.name, body.question)
      const secret = `whsec_${randomBytes(32).toString('base64')}`
      // After a restore an admin adds the watches again, maybe with a value that has been erased since.
      const watch: Omit<Watch, 'changed'> = eraseWatch(await readEraser(warehouse), {
        ...body,
        options: JSON.stringify(body.options),
        id: randomId(),
        created: Date.now(),
        secret,
      })
      checkUrl(body.url)
      if (!watch.url) throw new UsageError("the receiver's URL holds a text that was erased")
      // Asking once finds a bad pattern now. A repository or a component that is not there may still come.
      await answerRows(
        watch.question,
        { ...optionsOf(watch), limit: 1 },
        { ...parts, caller, signal: abortOnDisconnect(reply) },
      ).catch((error: unknown) => {
        if (error instanceof UsageError) throw error
      })
      const others = await readWatches(warehouse)
      if (others.some((other) => other.name === watch.name))
        throw new HttpError(409, `a watch is named "${watch.name}" already: remove it first`)
      if (others.length >= mostWatches) throw new UsageError(`there can be at most ${mostWatches} watches`)
      await storeWatch(warehouse, watch)
      return { secret }
    },
  )

  app.post(
    '/v1/watches/:name/test',
    {
      schema: {
        summary: "Post a message with no rows to a watch's receiver",
        description: 'If the receiver takes it, a watch that is paused or waits goes on.',
        params,
        body: optionalBody({}),
        response: { 200: nothing, 404: unknown, 424: refusal('The receiver did not take it.') },
      },
    },
    async ({ params, audit }, reply) => {
      audit.note('watch test', params.name)
      const watch = await find(params.name)
      const failure = await post(watch, `msg_${randomId()}`, [], abortOnDisconnect(reply))
      if (failure)
        throw new HttpError(
          424,
          withReason(failure.error, reasonOf(watch, failure, await readEraser(warehouse))),
        )
      await resume(warehouse, watch.id)
      return {}
    },
  )

  app.delete(
    '/v1/watches/:name',
    {
      schema: {
        summary: 'Remove a watch, and the messages that wait for it',
        params,
        response: { 200: nothing, 404: unknown },
      },
    },
    async ({ params, audit }) => {
      audit.note('watch remove', params.name)
      await removeWatch(warehouse, await find(params.name))
      return {}
    },
  )
}
