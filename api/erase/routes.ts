// Previews erasures, records them, and lists them. The `warehouse` role carries them out. For admins only.
import * as z from 'zod'
import type { Caller } from '../../runtime/auth/caller.ts'
import { UsageError } from '../../runtime/errors.ts'
import { abortOnDisconnect, type App } from '../../runtime/http/http-server.ts'
import { repoMatcher } from '../../runtime/auth/repo-glob.ts'
import { listOf, notices, refusal, rowsOf, timeText } from '../../runtime/http/route-schemas.ts'
import type { TokenFile } from '../../runtime/auth/tokens.ts'
import { nextStamp } from '../../runtime/stamp.ts'
import { Eraser } from '../../schemas/erasure/eraser.ts'
import {
  commitHash,
  type Erasure,
  maxTextBytes,
  minTextBytes,
  newErasure,
  pseudonymDomain,
  scopeHash,
  type Subject,
} from '../../schemas/erasure/record.ts'
import { recordErasure } from '../../storage/erase/record.ts'
import { among, erasedKeys } from '../../storage/erase/repos.ts'
import { countChanges } from '../../storage/erase/rows.ts'
import type { EventLog } from '../../storage/log/event-log.ts'
import { isFinished, readErasures, type StoredErasure } from '../../storage/warehouse/erasures.ts'
import { identifier, sql } from '../../storage/warehouse/sql.ts'
import { tables } from '../../storage/warehouse/tables.ts'
import type { Warehouse } from '../../storage/warehouse/warehouse.ts'
import { eraseWatch } from '../../storage/warehouse/watch-texts.ts'
import { readWatches } from '../../watches/watch.ts'
import { waitForAnswers } from '../pipeline/wait.ts'
import { repoName } from '../repos/requests.ts'
import { findPerson } from './person.ts'
import { findRepo } from './repo.ts'

export interface ErasureParts {
  log: EventLog
  /** It must not be held to the limits on a question. */
  warehouse: Warehouse
  tokens: TokenFile
}

const text = z.string()
const short = text.trim().min(1).max(254)
const confirm = z.boolean().default(false).describe('Without this it only shows what would change.')
const request = z.discriminatedUnion('kind', [
  z.strictObject({ kind: z.literal('text'), text, confirm }),
  z.strictObject({
    kind: z.literal('person'),
    emails: listOf(short.regex(/.@./, 'must be an email'), 100).refine(
      ({ length }) => length > 0,
      'must not be empty',
    ),
    logins: listOf(short, 100).default([]),
    confirm,
  }),
  z.strictObject({ kind: z.literal('repo'), name: repoName, confirm }),
])

const listed = {
  id: text,
  kind: text,
  time: timeText,
  by: text,
  rows: z.number(),
  state: z.enum(['running', 'failed', 'done']),
  remains: z.array(text),
  receipt: text
    .nullable()
    .describe('For `archive verify --allow-erasure`. Null if it rewrote no archive file.'),
  notices,
}

export function erasureRoutes(app: App, parts: ErasureParts): void {
  const { log, warehouse } = parts
  const readAll = () => readErasures(warehouse, undefined, { withReturned: true })

  app.get(
    '/v1/erasures',
    { schema: { summary: 'List the erasures, without their values', response: { 200: rowsOf(listed) } } },
    async () => ({ rows: (await readAll()).map(describe) }),
  )

  app.post(
    '/v1/erasures',
    {
      config: { audit: false },
      schema: {
        summary: 'Erase a text, a person or a repository from every store',
        description:
          'With `confirm`, it answers once the erasure is recorded. `GET /v1/erasures` tells when it is done.',
        body: request,
        response: {
          200: rowsOf({ what: text, rows: z.number() }).extend({ notices, id: text.optional() }),
          404: refusal('No repository has that name.'),
        },
      },
    },
    async ({ body, caller, audit }, reply) => {
      const signal = abortOnDisconnect(reply, AbortSignal.timeout(3_600_000))
      await waitForAnswers(log, (query) => warehouse.select(query), signal)
      const stored = await readAll()
      const known = new Eraser(stored.map(({ erasure }) => erasure))
      const { values, notices = [], commits } = await valuesOf(warehouse, known, body)

      // Asking again carries out the same erasure again, and a person keeps the pseudonym.
      const own = values.filter(([kind]) => kind !== 'shared')
      const earlier = own.map(([kind, value]) => known.whole(value, [kind]))
      const again = stored.find(({ erasure }) => earlier.every(Boolean) && erasure.id === earlier[0]!.id)
      const erasure =
        again?.erasure ??
        newErasure(body.kind, await nameOf(parts, caller), values, await parts.tokens.salt())
      if (!again) {
        const byEmail = earlier.find((other, at) => other && own[at]![0] === 'email')
        erasure.pseudonym = byEmail?.pseudonym ?? erasure.pseudonym
        erasure.commits = commits?.map((id) => commitHash(erasure.salt, id))
      }
      const asked = new Eraser([erasure])
      const { rows, repos } = await preview(warehouse, asked)
      notices.push(...(await stoppedWatches(warehouse, asked)))
      if (!body.confirm) return { rows, notices }

      if (!again) {
        erasure.rows = rows.reduce((sum, { rows }) => sum + rows, 0)
        erasure.tokens = await scopesOf(parts, erasure, repos)
      }
      audit.note(`erase ${body.kind}`, erasure.id)
      await recordErasure(warehouse, log, erasure, nextStamp(again?.asked ?? 0), signal)
      return { rows, notices, id: erasure.id }
    },
  )
}

async function valuesOf(
  warehouse: Warehouse,
  known: Eraser,
  body: z.output<typeof request>,
): Promise<Subject> {
  if (body.kind === 'person') return findPerson(warehouse, known, body.emails, body.logins)
  if (body.kind === 'repo') return findRepo(warehouse, known, body.name)
  const bytes = Buffer.byteLength(body.text)
  if (bytes < minTextBytes || bytes > maxTextBytes)
    throw new UsageError(
      `the text must have ${minTextBytes} to ${maxTextBytes.toLocaleString('en')} bytes, and has ${bytes}`,
    )
  if (/^erased-[0-9a-f]*$/.test(body.text) || pseudonymDomain.includes(body.text))
    throw new UsageError('the text must not be part of a pseudonym')
  return { values: [['text', body.text]] }
}

/** Counts the rows that would change, and gives the hashes of the keys of their repositories. */
async function preview(warehouse: Warehouse, eraser: Eraser) {
  const rows: { what: string; rows: number }[] = []
  const repos: { hash: string }[] = []
  for (const [table, { label, isKeyed }] of Object.entries(tables)) {
    if (!label) continue
    const keys = isKeyed ? await erasedKeys(warehouse, eraser, table) : []
    const [{ whole } = { whole: 0 }] =
      keys.length === 0
        ? []
        : await warehouse.select<{ whole: number }>(
            sql`SELECT count() AS whole FROM ${identifier(table)} FINAL WHERE ${among(keys)}`,
          )
    const changes = await countChanges(warehouse, eraser, table)
    rows.push({ what: label, rows: whole + changes.rows })
    for (const { hash } of keys) repos.push({ hash })
    for (const hash of changes.repos) repos.push({ hash })
  }
  return { rows, repos }
}

async function stoppedWatches(warehouse: Warehouse, eraser: Eraser): Promise<string[]> {
  return (await readWatches(warehouse))
    .filter((watch) => watch.url && !eraseWatch(eraser, watch).url)
    .map(({ name }) => `The watch ${name} has it in its URL or secret, and stops until you add it again.`)
}

/** The `--repos` of the tokens that cover one of these repositories, as a record keeps them. */
async function scopesOf({ warehouse, tokens }: ErasureParts, { salt }: Erasure, keys: { hash: string }[]) {
  const rows = await warehouse.select<{ repo: string }>(sql`SELECT repo FROM repos WHERE ${among(keys)}`)
  const globs = new Set((await tokens.list()).flatMap(({ repos }) => repos ?? []))
  const names = rows.map(({ repo }) => repo)
  return [...globs].filter((glob) => names.some(repoMatcher(glob))).map((glob) => scopeHash(salt, glob))
}

async function nameOf({ tokens }: ErasureParts, { id }: Caller): Promise<string> {
  const label = (await tokens.list()).find((token) => token.id === id)?.label
  return label ? `${id} (${label})` : id
}

function describe(stored: StoredErasure) {
  const { erasure, outcome } = stored
  const { id, kind, by, rows } = erasure
  const state = isFinished(stored) ? ('done' as const) : outcome ? ('failed' as const) : ('running' as const)
  return {
    id,
    kind,
    time: new Date(erasure.time).toISOString(),
    by,
    rows,
    state,
    remains: outcome?.remains ?? [],
    receipt: outcome?.receipts?.[id] ?? null,
    notices: outcome?.notices ?? [],
  }
}
