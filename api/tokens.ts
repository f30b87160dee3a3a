import * as z from 'zod'
import type { App } from '../runtime/http-server.ts'
import { nothing, refusal, rowsOf, timeText } from '../runtime/route-schemas.ts'
import { roles, type TokenAdmin } from '../runtime/tokens.ts'

const role = z.enum(roles)
const repos = z.string().nullable().describe('the glob of the repositories that it is limited to')
const token = { id: z.string(), role, repos }

export function tokenRoutes(app: App, { tokens }: { tokens: TokenAdmin }): void {
  app.post(
    '/v1/tokens',
    {
      schema: {
        summary: 'Create a token, which cannot be shown again',
        body: z.strictObject({ role, repos: repos.optional() }),
        response: { 200: z.object({ token: z.string() }) },
      },
    },
    async ({ body }) => ({ token: await tokens.create(body.role, body.repos) }),
  )

  app.get(
    '/v1/tokens',
    { schema: { summary: 'List the tokens', response: { 200: rowsOf({ ...token, created: timeText }) } } },
    async () => ({ rows: await tokens.list() }),
  )

  app.delete(
    '/v1/tokens/:id',
    {
      schema: {
        summary: 'Revoke a token at once',
        params: z.strictObject({ id: z.string() }),
        response: { 200: nothing, 400: refusal('No token has that id.') },
      },
    },
    async ({ params }) => {
      await tokens.revoke(params.id)
      return {}
    },
  )
}

/** The hook asks this of the collector, and the page of the API. */
export function ownTokenRoute(app: App): void {
  app.get(
    '/v1/tokens/self',
    {
      config: { access: [...roles] },
      schema: { summary: 'Describe the token that asks', response: { 200: z.object(token) } },
    },
    async ({ caller: { id, role, repos } }) => ({ id, role, repos }),
  )
}
