// People's own tokens. A person makes, lists and revokes theirs, and an admin lists, revokes and confirms everyone's.
import pLimit from 'p-limit'
import * as z from 'zod'
import { tokenSubject } from '../../runtime/http/token-admin.ts'
import { hashOf, newPersonalToken, tokenId } from '../../runtime/auth/token-text.ts'
import { maxLabelLength, tokenStatuses } from '../../runtime/auth/tokens.ts'
import { HttpError, UsageError } from '../../runtime/errors.ts'
import type { RequestAudit } from '../../runtime/http/audit.ts'
import type { App } from '../../runtime/http/http-server.ts'
import { byId, nothing, optionalBody, refusal, rowsOf, timeText } from '../../runtime/http/route-schemas.ts'
import { personRoles } from '../../schemas/access.ts'
import { expiryField, parseExpiry } from '../expiry.ts'
import { type Access, everythingSoFar, tokenStatus } from './access.ts'
import type { AccessParts } from './identify.ts'

/** Every request of a person reads the list of all, from which none is ever removed. */
const mostInAMonth = 100

const text = z.string()
const listed = z.object({
  id: text,
  role: z.enum(personRoles).describe('the most that it may do'),
  created: timeText,
  expires: timeText.nullable(),
  last_used: timeText.nullable(),
  status: z.enum([...tokenStatuses, 'paused']),
  person: text.describe("its owner's email or, without one, id"),
  label: text.nullable(),
})

export function personalTokenRoutes(app: App, { directory, tokens }: AccessParts): void {
  const oneAtATime = pLimit(1)
  const withAccess = <T>(work: (access: Access) => Promise<T>) =>
    oneAtATime(async () => work(await directory.read()))
  const tokensOf = ({ tokens }: Access, owner?: string) =>
    tokens.filter(({ person }) => !owner || person === owner).sort((a, b) => a.created - b.created)

  async function list(owner?: string) {
    const access = await directory.read()
    const rows = tokensOf(access, owner).map(async (token) => ({
      id: token.id,
      role: token.role,
      created: new Date(token.created).toISOString(),
      expires: token.expires === null ? null : new Date(token.expires).toISOString(),
      last_used: await tokens.use.lastUsed(token.id),
      status: tokenStatus(access, token),
      person: access.people.find(({ id }) => id === token.person)?.email || token.person,
      label: token.label,
    }))
    return { rows: await Promise.all(rows) }
  }

  const revoke = (audit: RequestAudit, id: string, owner?: string) =>
    withAccess(async (access) => {
      const token = tokensOf(access, owner).find((other) => other.id === id)
      if (!token) throw new UsageError('no token has that id')
      if (tokenStatus(access, token) === 'revoked') throw new UsageError(`the token ${id} is revoked already`)
      audit.note('token revoke', id)
      await directory.change([{ kind: 'personal_token', id, value: { ...token, isRevoked: true } }])
      return {}
    })
  const revoking = { params: byId, response: { 200: nothing, 400: refusal('No working token has that id.') } }

  // A token that could make another would outlast its own end.
  const config = { access: ['read' as const], signedIn: true as const }

  app.get(
    '/v1/session/tokens',
    { config, schema: { summary: 'List your own tokens', response: { 200: rowsOf(listed.shape) } } },
    ({ caller }) => list(caller.id),
  )

  app.post(
    '/v1/session/tokens',
    {
      config: { ...config, idempotent: true },
      schema: {
        summary: 'Create a token of your own, which cannot be shown again',
        body: optionalBody({
          role: z.enum(personRoles).default('read'),
          label: text.trim().max(maxLabelLength).nullish(),
          expires: expiryField,
        }),
        response: { 200: z.object({ token: text }) },
      },
    },
    ({ body: { role, label, ...body }, caller, audit }) =>
      withAccess(async (access) => {
        if (role === 'admin' && caller.role !== 'admin')
          throw new HttpError(403, 'only an admin can make an admin token')
        const expires = parseExpiry(body.expires)
        const created = Date.now()
        if (
          tokensOf(access, caller.id).filter((other) => other.created > created - 30 * 86_400_000).length >=
          mostInAMonth
        )
          throw new UsageError(`a person can make at most ${mostInAMonth} tokens in 30 days`)
        const token = newPersonalToken()
        const value = {
          ...{
            person: caller.id,
            hash: hashOf(token),
            role,
            label: label || null,
            created,
            isRevoked: false,
          },
          ...{
            expires: expires === null ? null : Date.parse(expires),
            after: everythingSoFar(access, caller.id),
          },
        }
        audit.note('token create', tokenSubject(token, { role, label, expires }), '(their own)')
        await directory.change([{ kind: 'personal_token', id: tokenId(token)!, value }])
        return { token }
      }),
  )

  app.delete(
    '/v1/session/tokens/:id',
    { config, schema: { summary: 'Revoke a token of your own at once', ...revoking } },
    ({ params, caller, audit }) => revoke(audit, params.id, caller.id),
  )

  app.get(
    '/v1/access/tokens',
    { schema: { summary: "List all people's own tokens", response: { 200: rowsOf(listed.shape) } } },
    async () => (directory.isOn ? list() : { rows: [] }),
  )

  app.delete(
    '/v1/access/tokens/:id',
    { schema: { summary: "Revoke a person's own token at once", ...revoking } },
    ({ params, audit }) => revoke(audit, params.id),
  )

  app.post(
    '/v1/access/tokens/:id/confirm',
    {
      schema: {
        summary: "Let a person's token that a restore suspended be used again",
        params: byId,
        body: optionalBody({}),
        response: { 200: nothing, 400: refusal('No suspended token has that id.') },
      },
    },
    ({ params: { id }, audit }) =>
      withAccess(async (access) => {
        const token = access.tokens.find((other) => other.id === id)
        if (!token || tokenStatus(access, token) !== 'suspended')
          throw new UsageError('no suspended token has that id: see `revtap token list`')
        audit.note('token confirm', id)
        const after = everythingSoFar(access, token.person)
        await directory.change([{ kind: 'personal_token', id, value: { ...token, after } }])
        return {}
      }),
  )
}
