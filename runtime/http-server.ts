// What every role's HTTP server shares: tokens, one shape of error, and a prompt close.
import { readFileSync } from 'node:fs'
import Fastify, { type FastifyError, type FastifyInstance } from 'fastify'
import { errorMessage, HttpError } from './errors.ts'
import type { Logger } from './logger.ts'
import { repoMatcher } from './repo-glob.ts'
import type { Settings } from './settings.ts'
import type { Role, TokenFile, TokenInfo } from './tokens.ts'

/** Who is asking. */
export interface Caller extends TokenInfo {
  /** Whether the token covers the repository of that name. */
  covers(name: string): boolean
}

declare module 'fastify' {
  interface FastifyContextConfig {
    /** Who may call the route besides admins. A route that does not say is for admins alone. */
    access?: 'public' | Role[]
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

export function createServer({ settings, logger, tokens }: ServerParts): FastifyInstance {
  const { tlsCertFile, tlsKeyFile } = settings
  const app = Fastify({
    ...(tlsCertFile &&
      tlsKeyFile && { https: { cert: readFileSync(tlsCertFile), key: readFileSync(tlsKeyFile) } }),
    loggerInstance: logger.child({}, { level: logger.level === 'info' ? 'warn' : logger.level }),
    requestTimeout: 120_000,
    ajv: { customOptions: { removeAdditional: false } },
  }) as unknown as FastifyInstance

  app.decorateRequest('caller')
  app.addHook('onRequest', async (request) => {
    const { access = [] } = request.routeOptions.config
    if (access === 'public' || request.is404) return
    const token = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? '')?.[1]
    if (!token) throw new HttpError(401, 'no token was sent: use the header "Authorization: Bearer TOKEN"')
    const info = await tokens.find(token)
    if (!info) throw new HttpError(401, 'the token is unknown or was revoked')
    if (info.role !== 'admin' && !access.includes(info.role)) {
      const wanted = [...new Set([...access, 'admin'])].join(' or ')
      throw new HttpError(
        403,
        `this needs a token with the role ${wanted}, and this one has the role ${info.role}`,
      )
    }
    request.caller = { ...info, covers: info.repos === null ? () => true : repoMatcher(info.repos) }
  })

  app.setNotFoundHandler(() => {
    throw new HttpError(404, 'there is no such route, or this server does not run the role that has it')
  })
  app.setErrorHandler<FastifyError>((error, request, reply) => {
    const known = error instanceof HttpError
    const status = known ? error.status : (error.statusCode ?? 500)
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

/** Lets requests in flight finish, up to a deadline. Left alone, a keep-alive client holds the server open. */
export async function closeServer(app: FastifyInstance, deadline = 10_000): Promise<void> {
  const sweep = setInterval(() => app.server.closeIdleConnections(), 50)
  const cut = setTimeout(() => app.server.closeAllConnections(), deadline)
  await app.close().finally(() => {
    clearInterval(sweep)
    clearTimeout(cut)
  })
}
