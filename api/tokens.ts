import type { FastifyInstance } from 'fastify'
import { type Role, roles, type TokenAdmin } from '../runtime/tokens.ts'

export function tokenRoutes(app: FastifyInstance, { tokens }: { tokens: TokenAdmin }): void {
  const body = {
    type: 'object',
    required: ['role'],
    additionalProperties: false,
    properties: { role: { enum: roles }, repos: { type: ['string', 'null'] } },
  }
  app.post<{ Body: { role: Role; repos?: string | null } }>(
    '/v1/tokens',
    { schema: { body } },
    async (request) => ({
      token: await tokens.create(request.body.role, request.body.repos),
    }),
  )

  app.get('/v1/tokens', async () => ({ rows: await tokens.list() }))

  app.delete<{ Params: { id: string } }>('/v1/tokens/:id', async (request) => {
    await tokens.revoke(request.params.id)
    return {}
  })
}

/** The hook asks this of the collector, and the page of the API. */
export function ownTokenRoute(app: FastifyInstance): void {
  app.get('/v1/tokens/self', { config: { access: [...roles] } }, async ({ caller: { id, role, repos } }) => ({
    id,
    role,
    repos,
  }))
}
