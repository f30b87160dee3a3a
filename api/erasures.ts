// Previews erasures, records them, and lists them. The `warehouse` role carries them out. For admins only.
import * as z from 'zod'
import type { Caller } from '../runtime/caller.ts'
import { HttpError, UsageError } from '../runtime/errors.ts'
import { abortOnDisconnect, type App } from '../runtime/http-server.ts'
import { repoMatcher } from '../runtime/repo-glob.ts'
import { listOf, notices, refusal, rowsOf, timeText } from '../runtime/route-schemas.ts'
import type { TokenAdmin } from '../runtime/tokens.ts'
import { Batcher } from '../schemas/batch.ts'
import { Eraser } from '../schemas/erasure/eraser.ts'
import {
  type Erasure,
  maxTextBytes,
  minTextBytes,
  type NeedleKind,
  newErasure,
  pseudonymDomain,
} from '../schemas/erasure/record.ts'
import { firstName } from '../schemas/repo-key.ts'
import { settingEvent } from '../schemas/settings.ts'
import { among, copyToForks, erasedKeys } from '../storage/erase/repos.ts'
import { countChanges, textTables } from '../storage/erase/rows.ts'
import { waitForWarehouse } from '../storage/log/catch-up.ts'
import type { EventLog } from '../storage/log/event-log.ts'
import { isFinished, readErasures, type StoredErasure } from '../storage/warehouse/erasures.ts'
import { identifier, sql } from '../storage/warehouse/sql.ts'
import type { Warehouse } from '../storage/warehouse/warehouse.ts'
import { findPerson } from './erasure-person.ts'
import { waitForAnswers } from './pipeline/wait.ts'
import { repoName } from './repos/requests.ts'

export interface ErasureParts {
  log: EventLog
  /** It must not be held to the limits on a question. */
  warehouse: Warehouse
  tokens: TokenAdmin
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
  notices,
}

export function erasureRoutes(app: App, parts: ErasureParts): void {
  const { log, warehouse } = parts

  app.get(
    '/v1/erasures',
    { schema: { summary: 'List the erasures, without their values', response: { 200: rowsOf(listed) } } },
    async () => ({ rows: (await readErasures(warehouse)).map(describe) }),
  )

  app.post(
    '/v1/erasures',
    {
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
    async ({ body, caller }, reply) => {
      const signal = abortOnDisconnect(reply, AbortSignal.timeout(3_600_000))
      await waitForAnswers(log, (query) => warehouse.select(query), signal)
      const stored = await readErasures(warehouse)
      const known = new Eraser(stored.map(({ erasure }) => erasure))
      const { values, notices = [], tokens = [] } = await valuesOf(parts, known, body)

      // Asking again carries out the same erasure again, and a person keeps the pseudonym.
      const earlier = values.map(([kind, value]) => known.whole(value, [kind]))
      const again = earlier.every(Boolean) ? stored.find(({ erasure }) => erasure === earlier[0]) : undefined
      const erasure = again?.erasure ?? {
        ...newErasure(body.kind, await nameOf(parts, caller), values),
        tokens,
      }
      if (body.kind === 'person')
        erasure.pseudonym =
          earlier.find((other, at) => other && values[at]![0] === 'email')?.pseudonym ?? erasure.pseudonym
      const eraser = new Eraser([erasure])
      const rows = await preview(warehouse, eraser)
      if (!body.confirm) return { rows, notices }

      if (!again) erasure.rows = rows.reduce((sum, { rows }) => sum + rows, 0)
      await copyToForks(warehouse, log, eraser)
      await record(log, erasure, Math.max(Date.now(), (again?.asked ?? 0) + 1))
      await waitForWarehouse(log, signal)
      return { rows, notices, id: erasure.id }
    },
  )
}

interface Values {
  values: [NeedleKind, string][]
  notices?: string[]
  tokens?: string[]
}

async function valuesOf(parts: ErasureParts, known: Eraser, body: z.output<typeof request>): Promise<Values> {
  if (body.kind === 'person') return findPerson(parts.warehouse, body.emails, body.logins)
  if (body.kind === 'repo') return findRepo(parts, known, body.name)
  const bytes = Buffer.byteLength(body.text)
  if (bytes < minTextBytes || bytes > maxTextBytes)
    throw new UsageError(
      `the text must have ${minTextBytes} to ${maxTextBytes.toLocaleString('en')} bytes, and has ${bytes}`,
    )
  if (/^erased-[0-9a-f]*$/.test(body.text) || pseudonymDomain.includes(body.text))
    throw new UsageError('the text must not be part of a pseudonym')
  return { values: [['text', body.text]] }
}

async function findRepo({ warehouse, tokens }: ErasureParts, known: Eraser, name: string): Promise<Values> {
  const repos = await warehouse.select<{ repo: string; key: string }>(
    sql`SELECT repo, repo_key AS key FROM repos`,
  )
  const found = repos.find(({ repo }) => repo === name)
  if (!found && known.hasRepoName(name)) return { values: [['repo', name]] }
  if (!found)
    throw new HttpError(404, `no repository is named ${JSON.stringify(name)}: see \`revtap repo list\``)

  // A backfill would bring it back under either name, unless another repository has that one now.
  const others = repos.filter((other) => other !== found)
  const names = [name, firstName(found.key)].filter((one) => !others.some(({ repo }) => repo === one))
  const spared = others.filter(({ key }) => names.includes(firstName(key)))
  return {
    values: [
      ['key', found.key],
      ...names.map((one): [NeedleKind, string] => ['repo', one]),
      ...spared.map(({ key }): [NeedleKind, string] => ['spared', key]),
    ],
    notices: [
      'Its forks keep the commits that they share with it. No repository can be recorded under its name again.',
    ],
    tokens: (await tokens.list())
      .filter(({ repos }) => repos && repoMatcher(repos)(name))
      .map(({ id }) => id),
  }
}

async function preview(warehouse: Warehouse, eraser: Eraser) {
  const counts = new Map<string, number>()
  for (const spec of textTables) {
    if (!spec.label) continue
    const keys = spec.isKeyed ? await erasedKeys(warehouse, eraser, spec.table) : []
    const [{ whole } = { whole: 0 }] =
      keys.length === 0
        ? []
        : await warehouse.select<{ whole: number }>(
            sql`SELECT count() AS whole FROM ${identifier(spec.table)} FINAL WHERE ${among(keys)}`,
          )
    counts.set(
      spec.label,
      (counts.get(spec.label) ?? 0) + whole + (await countChanges(warehouse, eraser, spec)),
    )
  }
  return [...counts].map(([what, rows]) => ({ what, rows }))
}

async function nameOf({ tokens }: ErasureParts, { id }: Caller): Promise<string> {
  const label = (await tokens.list()).find((token) => token.id === id)?.label
  return label ? `${id} (${label})` : id
}

function record(log: EventLog, erasure: Erasure, time: number): Promise<void> {
  const batcher = new Batcher()
  batcher.add(
    settingEvent({ repo_key: null, kind: 'erasure', name: erasure.id, value: JSON.stringify(erasure), time }),
  )
  return log.append(batcher.takeAll().map((batch) => ({ ...batch, received: Date.now(), hasParts: false })))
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
    remains: [],
    notices: [],
    ...outcome,
  }
}
