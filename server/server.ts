// Assembles the roles of `revtap serve`, runs them until stopped, and closes them in the reverse order.
import { once, setMaxListeners } from 'node:events'
import { existsSync } from 'node:fs'
import type { AddressInfo } from 'node:net'
import { setFlagsFromString } from 'node:v8'
import pTimeout from 'p-timeout'
import type { Registry } from 'prom-client'
import { followSettings } from '../collector/follow-settings.ts'
import { KnownErasures } from '../collector/known-erasures.ts'
import { collectorRoutes } from '../collector/routes.ts'
import { Directory } from '../api/access/directory.ts'
import { identify } from '../api/access/identify.ts'
import { accessRoutes } from '../api/access/routes.ts'
import { ownTokenRoute, tokenRoutes } from '../api/tokens.ts'
import { runArchiveConsumer } from '../consumers/archive/consumer.ts'
import { pipelineRoutes } from '../api/pipeline/routes.ts'
import { apiRoutes } from '../api/routes.ts'
import { pageRoutes } from '../web/routes.ts'
import { finishAll } from '../runtime/tasks/finish-all.ts'
import { dataFolder } from '../runtime/disk/data-folder.ts'
import { errorMessage } from '../runtime/errors.ts'
import { writeDurably } from '../runtime/disk/files.ts'
import { createAuditRecorder } from './audit-recorder.ts'
import { readFollowMetrics } from './follow-metrics.ts'
import { startFollowRole, webhookRoute } from './follow-role.ts'
import { followedRoutes } from './followed-routes.ts'
import { type Checks, createProbe, healthRoutes } from './health.ts'
import { closeServer, createServer } from '../runtime/http/http-server.ts'
import { withLock } from '../runtime/disk/lock.ts'
import { createLogger, type Logger } from '../runtime/logger.ts'
import { createMetrics, metricsRoutes, readDependencies } from './metrics.ts'
import { openApiRoutes } from './openapi.ts'
import type { Settings } from '../runtime/settings.ts'
import { localTokens } from '../runtime/http/token-admin.ts'
import { isLive, TokenFile } from '../runtime/auth/tokens.ts'
import { openObjectStore } from '../storage/archive/open.ts'
import { openEventLog } from '../storage/log/open.ts'
import { startEngine } from '../storage/warehouse/embedded/engine.ts'
import { readEraser } from '../storage/warehouse/erasures.ts'
import { RepoScope } from '../storage/warehouse/repo-scope.ts'
import { Warehouse, type WarehouseOptions } from '../storage/warehouse/warehouse.ts'
import type { ServerRole } from '../runtime/roles.ts'
import { readPipeline } from './pipeline-metrics.ts'
import { readCertificate } from './preflight.ts'
import { runWarehouseRole } from './warehouse-role.ts'
import { readWatchMetrics } from './watch-metrics.ts'

interface ServerOptions {
  settings: Settings
  roles: Set<ServerRole>
  host: string
  port: number
  signal: AbortSignal
}

type OnClose = (close: () => Promise<void>) => void

export async function runServer(options: ServerOptions): Promise<void> {
  const { settings, roles, signal } = options
  // On a machine with much memory, V8 would let garbage grow to three times what is in use. A bound much tighter
  // than this one makes collecting garbage a quarter of the server's work in a backfill.
  setFlagsFromString('--heap-growing-percent=120')
  const { registry, countProblem } = createMetrics([...roles])
  const logger = createLogger(settings.logLevel, countProblem)

  // Exiting at any moment is safe: only what is durable has been acknowledged or committed.
  const exitAfterDeadline = () => {
    const exit = () => {
      logger.error(`still busy after ${settings.shutdownSeconds} s: the rest is left to the next start`)
      process.exit(1)
    }
    setTimeout(exit, settings.shutdownSeconds * 1000).unref()
  }
  if (signal.aborted) return
  signal.addEventListener('abort', exitAfterDeadline)

  const closers: (() => Promise<void>)[] = []
  try {
    await serve({ ...options, logger, registry }, (close) => closers.unshift(close))
  } finally {
    exitAfterDeadline()
    for (const close of closers) await close().catch((error: unknown) => logger.error(errorMessage(error)))
  }
}

async function serve(options: ServerOptions & { logger: Logger; registry: Registry }, onClose: OnClose) {
  const { settings, roles, host, port, signal: stopped, logger, registry } = options
  const folder = dataFolder(settings)
  const tokens = new TokenFile(folder.tokens, settings.dataDir)
  await withLock(`${folder.adminToken}.lock`, async () => {
    if (existsSync(folder.adminToken)) return
    // A file that several servers share needs one first token, not one from each, and may be read-only.
    if (settings.tokensFile && (await tokens.list()).filter(isLive).some(({ role }) => role === 'admin'))
      return
    await writeDurably(folder.adminToken, `${await localTokens(settings).create('admin')}\n`)
    logger.info(`wrote an admin token to ${folder.adminToken}`)
  })

  const runsEngine = roles.has('warehouse') && !settings.clickhouseUrl
  if (runsEngine) {
    const engine = await startEngine({
      folder: folder.warehouse,
      coldFolder: folder.cold,
      program: settings.clickhouseBin,
      logger,
    })
    onClose(() => engine.stop())
  }
  // Each has connections of its own, so that no flood of questions keeps landing or readiness waiting.
  const openWarehouse = (options?: WarehouseOptions) => {
    const opened = new Warehouse(settings, options)
    onClose(() => opened.close())
    return opened
  }
  const forQuestions = openWarehouse()
  const forReadiness = openWarehouse()
  const forUpkeep = openWarehouse()
  // Each connection migrates a warehouse that needs it, so one goes first. A failure shows again at the next use.
  if (runsEngine) await pTimeout(forUpkeep.check(), { milliseconds: 15_000 }).catch(() => {})
  const log = await openEventLog(settings, logger)
  onClose(() => log.close())
  const store = await openObjectStore(settings)
  onClose(async () => store.close())
  // The endpoint alone serves a backup or a move, but it may also be that the URL was forgotten.
  if (settings.s3Endpoint && !settings.archiveUrl)
    logger.info(`the archive is the folder ${store.location}, since REVTAP_ARCHIVE_URL is not set`)

  const checks: Checks = { log: () => log.check() }
  if (roles.has('warehouse') || roles.has('api')) checks.warehouse = () => forReadiness.check()
  if (roles.has('archive')) checks.archive = () => store.check()

  const probe = createProbe(checks, logger)
  // A collector on its own stays ready while the warehouse is down, and has no need to read the log.
  const onlyCollects = [...roles].every((role) => role === 'collector' || role === 'follow')
  const usedStore = roles.has('api') || roles.has('archive') ? store : undefined
  const readers = [
    readDependencies(probe),
    ...(onlyCollects
      ? []
      : [readPipeline(log, forUpkeep, usedStore), readWatchMetrics(forUpkeep), readFollowMetrics(forUpkeep)]),
  ]

  const erasures = new KnownErasures()
  const eraser = async () =>
    roles.has('collector')
      ? erasures.eraser
      : readEraser(forUpkeep, AbortSignal.timeout(1000)).catch(() => erasures.eraser)
  const audit = createAuditRecorder({ log, eraser, settings, logger })
  const issuer = settings.oidcIssuer ?? (roles.has('api') ? undefined : 'any')
  const access = { settings, tokens, directory: new Directory({ warehouse: forUpkeep, log, tokens, issuer }) }
  const app = createServer({
    settings,
    logger,
    tokens,
    audit,
    identify: (request) => identify(access, request),
  })
  await openApiRoutes(app)
  healthRoutes(app, probe)
  metricsRoutes(app, registry, readers)
  ownTokenRoute(app, (caller) => erasures.idsFor(caller))
  if (roles.has('collector') || roles.has('api')) tokenRoutes(app, { tokens })
  const scope = new RepoScope(forUpkeep, log)
  if (roles.has('collector')) {
    const parts = { log, registry, scope, warehouse: forUpkeep, erasures, tokens }
    collectorRoutes(app, parts)
    await followSettings(parts, settings.dataDir, stopped)
  }
  if (roles.has('api')) {
    apiRoutes(app, {
      warehouse: forQuestions,
      log,
      settings,
      scope,
      tokens,
      unlimitedWarehouse: openWarehouse({ unlimited: true }),
    })
    followedRoutes(app, { settings, log, warehouse: forUpkeep, runsFollows: roles.has('follow') })
    pipelineRoutes(app, { log, store, warehouse: forUpkeep })
    accessRoutes(app, access)
    if (settings.oidcIssuer) access.directory.announceRestore(stopped).catch(() => {})
    pageRoutes(app)
  }
  if (roles.has('collector') || roles.has('api') || roles.has('follow')) webhookRoute(app, settings)
  await app.listen({ host, port })
  // The other roles may have no right to write to the log.
  if (roles.has('collector') || roles.has('api')) audit.start(stopped)

  // The consumers outlast the HTTP server, so that they still see what its last requests append.
  const consuming = new AbortController()
  setMaxListeners(0, consuming.signal) // Each job, and each file of a refill, listens to it.
  const parts = { log, logger, store, settings, signal: consuming.signal }
  const consumers = [
    roles.has('warehouse') && runWarehouseRole({ ...parts, tokens, openWarehouse }),
    roles.has('archive') && runArchiveConsumer(parts),
  ].filter((run) => run !== false)
  onClose(async () => {
    consuming.abort()
    await Promise.allSettled(consumers)
  })
  // Requests in flight get 40% of the time for shutting down, and the consumers get the rest.
  onClose(() => closeServer(app, settings.shutdownSeconds * 400))

  const url = urlOf(app.server.address() as AddressInfo, host, Boolean(settings.tlsCertFile))
  // The certificate names the server as others know it, so local commands check its fingerprint instead.
  const pin = settings.tlsCertFile
    ? `#sha256=${(await readCertificate(settings.tlsCertFile)).fingerprint256}`
    : ''
  await finishAll([
    roles.has('collector') && writeDurably(folder.collectorAddress, `${url}${pin}\n`, 0o644),
    roles.has('api') && writeDurably(folder.apiAddress, `${url}${pin}\n`, 0o644),
  ])
  if (roles.has('follow')) onClose(startFollowRole({ settings, tokens, logger }))
  logger.info({ url, roles: [...roles] }, 'revtap is running')
  if (!stopped.aborted) await Promise.race([once(stopped, 'abort'), ...consumers])
  logger.info('stopping')
}

/** How a command on this machine reaches the server. */
function urlOf({ port }: AddressInfo, host: string, tls: boolean): string {
  const name = host === '0.0.0.0' ? '127.0.0.1' : host === '::' ? '::1' : host
  return `${tls ? 'https' : 'http'}://${name.includes(':') ? `[${name}]` : name}:${port}`
}
