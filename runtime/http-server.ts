// What every role's HTTP server shares: tokens, one shape of error, and a prompt close.
import { setMaxListeners } from 'node:events'
import { readFileSync } from 'node:fs'
import Fastify, {
  type FastifyBaseLogger,
  type FastifyError,
  type FastifyInstance,
  type FastifyReply,
  type RawReplyDefaultExpression,
  type RawRequestDefaultExpression,
  type RawServerDefault,
} from 'fastify'
import type { ZodTypeProvider } from 'fastify-type-provider-zod'
import * as z from 'zod'
import { errorMessage, HttpError } from './errors.ts'
import type { Logger } from './logger.ts'
import { repoMatcher } from './repo-glob.ts'
import { checkInput } from './route-schemas.ts'
import type { Settings } from './settings.ts'
import type { Authenticated, Role, TokenFile } from './tokens.ts'

/** A server whose routes are checked and typed by their zod schemas. */
export type App = FastifyInstance<
  RawServerDefault,
  RawRequestDefaultExpression,
  RawReplyDefaultExpression,
  FastifyBaseLogger,
  ZodTypeProvider
>

/** Who is asking. */
export interface Caller extends Authenticated {
  /** Whether the token covers the repository of that name. */
  covers(name: string): boolean
}

declare module 'fastify' {
  interface FastifyContextConfig {
    /** Who may call the route besides admins. A route that does not say is for admins alone. */
    access?: 'public' | Role[]
    /** The answer is about all repositories together, so a token that is limited to some is refused. */
    allRepos?: true
  }
  interface FastifyRequest {
    caller: Caller
  }
}

export interface ServerParts {
  settings: Pick<Settings, 'tlsCertFile' | 'tlsKeyFile'>
  logger: Logger
  tokens: TokenFile
}

export function createServer({ settings, logger, tokens }: ServerParts): App {
  const { tlsCertFile, tlsKeyFile } = settings
  const app = Fastify({
    ...(tlsCertFile &&
      tlsKeyFile && { https: { cert: readFileSync(tlsCertFile), key: readFileSync(tlsKeyFile) } }),
    loggerInstance: logger.child({}, { level: logger.level === 'info' ? 'warn' : logger.level }),
    requestTimeout: 120_000,
  }) as unknown as App
  app.setValidatorCompiler(checkInput())
  // An answer's schema types its handler, so checking it again would only cost time.
  app.setSerializerCompiler(() => JSON.stringify)
  // A parameter that a route does not declare is refused, since passing over it would mislead.
  app.addHook('onRoute', (route) => {
    if (route.url.startsWith('/v1/')) route.schema = { querystring: z.strictObject({}), ...route.schema }
  })

  app.decorateRequest('caller')
  app.addHook('onRequest', async (request) => {
    const { access = [], allRepos } = request.routeOptions.config
    if (access === 'public' || request.is404) return
    const token = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? '')?.[1]
    if (!token) throw new HttpError(401, 'no token was sent: use the header "Authorization: Bearer TOKEN"')
    const info = await tokens.authenticate(token)
    if (!info) throw new HttpError(401, 'the token is unknown or was revoked')
    if (info.role !== 'admin' && !access.includes(info.role)) {
      const wanted = [...new Set([...access, 'admin'])].join(' or ')
      throw new HttpError(
        403,
        `this needs a token with the role ${wanted}, and this one has the role ${info.role}`,
      )
    }
    if (allRepos && info.repos !== null) {
      throw new HttpError(403, 'this counts all repositories together, and this token is limited to some')
    }
    request.caller = { ...info, covers: info.repos === null ? () => true : repoMatcher(info.repos) }
  })

  app.setNotFoundHandler(() => {
    throw new HttpError(404, 'there is no such route, or this server does not run the role that has it')
  })
  app.setErrorHandler<FastifyError>((error, request, reply) => {
    const known = error instanceof HttpError
    // Work that was cancelled because its caller left is no failure of the server.
    const status = reply.raw.destroyed ? 499 : known ? error.status : (error.statusCode ?? 500)
    if (status >= 500)
      request.log.error({ route: request.routeOptions.url, err: error.cause ?? error }, error.message)
    if (status === 401) reply.header('www-authenticate', 'Bearer')
    if (status === 503) reply.header('retry-after', 1)
    // An unforeseen error may quote data that this caller must not see.
    const hidden = status === 500 && request.caller?.role !== 'admin'
    const message = hidden ? 'the server failed: its log has the cause' : errorMessage(error)
    return reply.status(status).send({ error: message, ...(known && error.details) })
  })
  return app
}

/** A signal that aborts when the caller disconnects, the answer has been sent, or one of `others` aborts. */
export function abortOnDisconnect(reply: FastifyReply, ...others: AbortSignal[]): AbortSignal {
  const work = new AbortController()
  setMaxListeners(0, work.signal, ...others)
  for (const other of others) {
    if (other.aborted) work.abort(other.reason)
    // AbortSignal.any() would do, but on Node 20 it lets a timeout be collected before it fires.
    other.addEventListener('abort', () => work.abort(other.reason), { signal: work.signal })
  }
  if (reply.raw.destroyed) work.abort()
  reply.raw.once('close', () => work.abort())
  return work.signal
}

/** Lets requests in flight finish, up to a deadline. Left alone, a keep-alive client holds the server open. */
export async function closeServer(app: App, deadline = 10_000): Promise<void> {
  const sweep = setInterval(() => app.server.closeIdleConnections(), 50)
  const cut = setTimeout(() => app.server.closeAllConnections(), deadline)
  await app.close().finally(() => {
    clearInterval(sweep)
    clearTimeout(cut)
  })
}
