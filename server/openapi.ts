// /openapi.json. The paths, their checked inputs and who may call them come from the routes that this server
// has. A table adds what a route cannot say about itself.
import swagger from '@fastify/swagger'
import type { FastifyInstance } from 'fastify'
import { version } from '../package.json'
import { roles } from '../runtime/tokens.ts'

export type JsonSchema = Record<string, unknown>

export interface RouteDoc {
  summary: string
  description?: string
  /** Inputs that the route checks in its own code. One with `required: true` must be given. */
  query?: Record<string, JsonSchema>
  body?: JsonSchema
  answer: JsonSchema
  /** The answer's media type, if it is not JSON. */
  mediaType?: string
  /** What its own refusals mean, by status. */
  refusals?: Record<number, string>
}

/**
 * By tag, and then by "METHOD /path". A key may fill in a route's last parameter, and so describe one use of
 * that route as a path of its own.
 */
export type RouteDocs = Record<string, Record<string, RouteDoc>>

interface Operation {
  parameters?: { in: string }[]
  [field: string]: unknown
}
type Paths = Record<string, Record<string, Operation>>

export async function openApiRoutes(app: FastifyInstance, docs: RouteDocs): Promise<void> {
  await app.register(swagger, {
    openapi: {
      openapi: '3.1.0',
      info: { title: 'revtap', version, description: 'The routes of the roles that this server runs.' },
      components: {
        securitySchemes: {
          token: { type: 'http', scheme: 'bearer', description: 'From `revtap token create`.' },
        },
        schemas: {
          Error: { type: 'object', required: ['error'], properties: { error: { type: 'string' } } },
        },
      },
    },
    transform({ schema, url, route }) {
      const { access = [] } = route.config ?? {}
      const allowed =
        access === 'public' ? [] : roles.filter((role) => role === 'admin' || access.includes(role))
      const security = access === 'public' ? [] : [{ token: [] }]
      return { url, schema: { ...schema, security, 'x-roles': allowed } }
    },
  })
  app.get('/openapi.json', { config: { access: [...roles] } }, async () => {
    const generated = app.swagger()
    return { ...generated, paths: describePaths(generated.paths as Paths, docs) }
  })
}

function describePaths(generated: Paths, docs: RouteDocs): Paths {
  const paths = structuredClone(generated)
  for (const [tag, routes] of Object.entries(docs)) {
    for (const [key, doc] of Object.entries(routes)) {
      const [method, path] = key.replace(/^\w+/, (word) => word.toLowerCase()).split(' ') as [string, string]
      const general = generated[path.replace(/[^/]+$/, '{name}')]?.[method]
      const operation = generated[path]?.[method] ?? (general && { ...general, parameters: [] })
      if (!operation) continue // its role does not run here
      const operationId = `${method}${path}`.replace(/\W+/g, '_').replace(/_$/, '')
      ;(paths[path] ??= {})[method] = { ...describe(operation, doc), operationId, tags: [tag] }
    }
  }
  return paths
}

function describe(operation: Operation, doc: RouteDoc): Operation {
  const content = (schema: JsonSchema, mediaType = 'application/json') => ({
    content: { [mediaType]: { schema } },
  })
  const refusal = (description: string) => ({
    description,
    ...content({ $ref: '#/components/schemas/Error' }),
  })
  const allowed = operation['x-roles'] as string[]
  const access =
    allowed.length > 0 ? `Needs a token with the role ${allowed.join(' or ')}.` : 'Needs no token.'
  const query = Object.entries(doc.query ?? {}).map(
    ([name, { description, required = false, ...schema }]) => {
      return { in: 'query', name, description, required, schema }
    },
  )
  return {
    ...operation,
    summary: doc.summary,
    description: doc.description ? `${doc.description}\n\n${access}` : access,
    parameters: [...(operation.parameters ?? []), ...query],
    ...(doc.body && { requestBody: content(doc.body) }),
    responses: {
      200: { description: 'Done.', ...content(doc.answer, doc.mediaType) },
      ...Object.fromEntries(
        Object.entries(doc.refusals ?? {}).map(([status, text]) => [status, refusal(text)]),
      ),
      default: refusal('Refused or failed, and `error` says why.'),
    },
  }
}
