import * as z from 'zod'
import type { Caller } from '../runtime/auth/caller.ts'
import { tokenSubject } from '../runtime/http/token-admin.ts'
import type { App } from '../runtime/http/http-server.ts'
import { byId, nothing, optionalBody, refusal, rowsOf, timeText } from '../runtime/http/route-schemas.ts'
import {
  maxLabelLength,
  notSavedStatus,
  roles,
  type TokenAdmin,
  tokenStatuses,
} from '../runtime/auth/tokens.ts'
import { expiryField, parseExpiry } from './expiry.ts'

const role = z.enum(roles)
const repos = z.string().nullable().describe('the glob of the repositories that it is limited to')
const label = z.string().max(maxLabelLength).nullable().describe('who or what it is for')
const token = { id: z.string(), role, repos }
const listedToken = {
  ...token,
  created: timeText,
  expires: timeText.nullable(),
  last_used: timeText.nullable(),
  status: z.enum(tokenStatuses),
  label,
}
const restored = z
  .object({ id: z.string(), since: z.number() })
  .describe('the last restore from a backup, and the time in milliseconds up to which that backup was whole')

export function tokenRoutes(app: App, { tokens }: { tokens: TokenAdmin }): void {
  app.post(
    '/v1/tokens',
    {
      config: { idempotent: true },
      schema: {
        summary: 'Create a token, which cannot be shown again',
        body: z.strictObject({
          role,
          repos: repos.optional(),
          label: label.optional(),
          expires: expiryField,
        }),
        response: { 200: z.object({ token: z.string() }) },
      },
    },
    async ({ body: { role, repos, label, ...body }, audit }) => {
      const expires = parseExpiry(body.expires)
      const token = await tokens.create(role, repos, label, expires)
      audit.note('token create', tokenSubject(token, { role, repos, label, expires }))
      return { token }
    },
  )

  app.get(
    '/v1/tokens',
    {
      schema: {
        summary: 'List the tokens, also the revoked and the expired',
        response: { 200: rowsOf(listedToken) },
      },
    },
    async () => ({ rows: await tokens.list() }),
  )

  app.delete(
    '/v1/tokens/:id',
    {
      schema: {
        summary: 'Revoke a token at once',
        params: byId,
        response: {
          200: nothing,
          400: refusal('No token has that id, or it is revoked already.'),
          [notSavedStatus]: refusal('This server refuses the token, but could not save that.'),
        },
      },
    },
    async ({ params, audit }) => {
      audit.note('token revoke', params.id)
      await tokens.revoke(params.id)
      return {}
    },
  )

  app.post(
    '/v1/tokens/:id/confirm',
    {
      schema: {
        summary: 'Let a token that a restore suspended be used again',
        params: byId,
        body: optionalBody({}),
        response: { 200: nothing, 400: refusal('No suspended token has that id.') },
      },
    },
    async ({ params, audit }) => {
      audit.note('token confirm', params.id)
      await tokens.confirm(params.id)
      return {}
    },
  )
}

/** The hook asks this of the collector, and the page of the API. */
export function ownTokenRoute(app: App, erasureIds: (caller: Caller) => string[] | undefined): void {
  app.get(
    '/v1/tokens/self',
    {
      config: { access: [...roles] },
      schema: {
        summary: 'Describe the token or the person that asks',
        response: {
          200: z.object({
            ...token,
            repos: repos.or(z.array(z.string()).describe("a person's globs, if there are several")),
            person: z.object({ id: z.string(), name: z.string(), email: z.string() }).optional(),
            session: z.enum(['provider', 'token']).optional().describe('how the session began'),
            restored: restored.optional(),
            erasures: z.array(z.string()).optional(),
          }),
        },
      },
    },
    async ({ caller }) => {
      const { id, role, repos, restored, session } = caller
      const person = caller.person && {
        id: caller.person.id,
        name: caller.person.name,
        email: caller.person.email,
      }
      return { id, role, repos, person, session: session?.by, restored, erasures: erasureIds(caller) }
    },
  )
}
