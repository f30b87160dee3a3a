// What every role's HTTP server shares: tokens and their shares, one shape of error, and a prompt close.
import { setMaxListeners } from 'node:events'
import { readFileSync } from 'node:fs'
import Fastify, {
  type FastifyBaseLogger,
  type FastifyError,
  type FastifyInstance,
  type FastifyReply,
  type FastifyRequest,
  type RawReplyDefaultExpression,
  type RawRequestDefaultExpression,
  type RawServerDefault,
} from 'fastify'
import type { ZodTypeProvider } from 'fastify-type-provider-zod'
import * as z from 'zod'
import {
  authorize,
  bearerToken,
  type Caller,
  type Identify,
  identifyByToken,
  type Identity,
} from '../auth/caller.ts'
import { errorMessage, HttpError } from '../errors.ts'
import type { Logger } from '../logger.ts'
import { repoMatcher } from '../auth/repo-glob.ts'
import { type AuditRecorder, auditRoutes } from './audit.ts'
import { answerRepeats } from './repeats.ts'
import { discardBody, readBody, readJsonBody } from './request-body.ts'
import { checkInput } from './route-schemas.ts'
import type { Settings } from '../settings.ts'
import { Busy, type Share, Shares } from '../auth/shares.ts'
import type { TokenFile } from '../auth/tokens.ts'

/** A server whose routes are checked and typed by their zod schemas. */
export type App = FastifyInstance<
  RawServerDefault,
  RawRequestDefaultExpression,
  RawReplyDefaultExpression,
  FastifyBaseLogger,
  ZodTypeProvider
>

export type { Caller }

declare module 'fastify' {
  interface FastifyContextConfig {
    /** The handler is given the body's bytes. Any other route's body is JSON. */
    rawBody?: true
  }
}

export interface ServerParts {
  settings: Pick<Settings, 'tlsCertFile' | 'tlsKeyFile'>
  logger: Logger
  tokens: TokenFile
  audit: AuditRecorder
  /** Without this, only the tokens of the file are let in. */
  identify?: Identify
}

/** Checking a person or a session takes a query, which a request that has waited no longer than this does not repeat. */
const noWaitMilliseconds = 20

const callerOf = (identity: Identity, share: Share): Caller => ({
  ...identity,
  share,
  covers: identity.repos === null ? () => true : repoMatcher(identity.repos),
})

export function createServer({ settings, logger, tokens, audit, ...parts }: ServerParts): App {
  const { tlsCertFile, tlsKeyFile } = settings
  const { identify = (request) => identifyByToken(tokens, bearerToken(request)) } = parts
  const app = Fastify({
    ...(tlsCertFile &&
      tlsKeyFile && { https: { cert: readFileSync(tlsCertFile), key: readFileSync(tlsKeyFile) } }),
    loggerInstance: logger.child({}, { level: logger.level === 'info' ? 'warn' : logger.level }),
    requestTimeout: 120_000,
  }) as unknown as App
  app.setValidatorCompiler(checkInput())
  // An answer's schema types its handler, so checking it again would only cost time.
  app.setSerializerCompiler(() => JSON.stringify)
  app.decorateRequest('caller')
  auditRoutes(app, audit)
  answerRepeats(app)

  const shares = new Shares()
  app.addHook('onRequest', async (request, reply) => {
    if (request.routeOptions.config.access === 'public' || request.is404) return
    const identity = await authorize(request, identify)
    // A proxy's cache keeps no answer to a request with a token, but it may keep one to a request with a cookie.
    if (identity.session) reply.header('cache-control', 'no-store')
    const share = shares.admit(identity.person?.id ?? identity.id, abortOnDisconnect(reply))
    await share.nextTurn()
    request.caller = callerOf(identity, share)
  })

  // Fastify's own parsers would read a body without counting it against its token.
  app.removeAllContentTypeParsers()
  app.addContentTypeParser('*', (_request, _stream, done) => done(null))
  app.addHook('preValidation', async (request) => {
    if (!request.caller || ['GET', 'HEAD'].includes(request.method)) return
    request.body = await (request.routeOptions.config.rawBody ? readBody : readJsonBody)(request)
  })

  app.addHook('onRoute', (route) => {
    if (!route.url.startsWith('/v1/')) return
    // A parameter that a route does not declare is refused, since passing over it would mislead.
    route.schema = { querystring: z.strictObject({}), ...route.schema }
    // A token or a grant may have been revoked while the body arrived or the request waited.
    route.preHandler = async (request: FastifyRequest) => {
      const { share, person, session } = request.caller
      if ((person || session) && performance.now() - share.arrived < noWaitMilliseconds) return
      request.caller = callerOf(await authorize(request, identify), share)
    }
  })

  app.setNotFoundHandler(() => {
    throw new HttpError(404, 'there is no such route, or this server does not run the role that has it')
  })
  app.setErrorHandler<FastifyError>(async (error, request, reply) => {
    const known = error instanceof HttpError
    // Work that was cancelled because its caller left is no failure of the server.
    const status = reply.raw.destroyed ? 499 : known ? error.status : (error.statusCode ?? 500)
    if (status >= 500 && !(error instanceof Busy))
      request.log.error({ route: request.routeOptions.url, err: error.cause ?? error }, error.message)
    if (status === 401) reply.header('www-authenticate', 'Bearer')
    if (status === 503) reply.header('retry-after', 1)
    // An unforeseen error may quote data that this caller must not see.
    const hidden = status === 500 && request.caller?.role !== 'admin'
    const message = hidden ? 'the server failed: its log has the cause' : errorMessage(error)
    if (!reply.raw.shouldKeepAlive) await discardBody(request)
    return reply
      .status(status)
      .type('application/json')
      .send({ error: message, ...(known && error.details) })
  })
  return app
}

/** Adds routes that query the warehouse. A token's requests to them take turns, and each has `seconds` to be read. */
export function addQueryRoutes(app: App, seconds: number, addRoutes: (app: App) => void): void {
  void app.register(async (scope) => {
    scope.addHook('preHandler', ({ caller }) => caller.share.startQueries(seconds))
    // An answer that nobody reads would keep its memory, and its query, for ever.
    scope.addHook('onSend', async (_, { raw }) => {
      const timer = setTimeout(() => raw.destroy(), seconds * 1000).unref()
      raw.once('close', () => clearTimeout(timer))
    })
    addRoutes(scope.withTypeProvider<ZodTypeProvider>())
  })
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
  // An answer that waits behind another on its connection is not told when that closes.
  const { socket } = reply.request.raw
  const abort = () => {
    socket.off('close', abort)
    work.abort()
  }
  reply.raw.once('close', abort)
  socket.setMaxListeners(0).once('close', abort)
  if (reply.raw.destroyed || socket.destroyed) abort()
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
