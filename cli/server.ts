// Assembles the roles of `revtap serve`, runs them until stopped, and closes them in the reverse order.
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { mkdir } from 'node:fs/promises'
import type { AddressInfo } from 'node:net'
import { collectorRoutes } from '../collector/routes.ts'
import { tokenRoutes } from '../collector/token-routes.ts'
import { runArchiveConsumer } from '../consumers/archive/consumer.ts'
import { runWarehouseConsumer } from '../consumers/clickhouse/consumer.ts'
import { pipelineRoutes } from '../queries/api/pipeline-routes.ts'
import { repoRoutes } from '../queries/repos/routes.ts'
import { questionRoutes } from '../queries/routes.ts'
import { verifyRoutes } from '../queries/repos/verify-routes.ts'
import { allOf } from '../runtime/all-of.ts'
import { dataFolder } from '../runtime/data-folder.ts'
import { writeDurably } from '../runtime/files.ts'
import { closeServer, createServer } from '../runtime/http-server.ts'
import { withLock } from '../runtime/lock.ts'
import { createLogger } from '../runtime/logger.ts'
import type { Settings } from '../runtime/settings.ts'
import { TokenFile } from '../runtime/tokens.ts'
import { openObjectStore } from '../storage/archive/object-store.ts'
import { openEventLog } from '../storage/log/open.ts'
import { startEngine } from '../storage/warehouse/engine.ts'
import { Warehouse } from '../storage/warehouse/warehouse.ts'
import type { ServerRole } from './serve.ts'

interface ServerOptions {
  settings: Settings
  roles: Set<ServerRole>
  host: string
  port: number
  signal: AbortSignal
}

type OnClose = (close: () => Promise<void>) => void

export async function runServer(options: ServerOptions): Promise<void> {
  const closers: (() => Promise<void>)[] = []
  try {
    await serve(options, (close) => closers.unshift(close))
  } finally {
    for (const close of closers) await close()
  }
}

async function serve({ settings, roles, host, port, signal: stopped }: ServerOptions, onClose: OnClose) {
  const logger = createLogger(settings.logLevel)
  const folder = dataFolder(settings)
  await mkdir(settings.dataDir, { recursive: true, mode: 0o700 })
  const tokens = new TokenFile(folder.tokens)
  await withLock(`${folder.adminToken}.lock`, async () => {
    if (existsSync(folder.adminToken)) return
    await writeDurably(folder.adminToken, `${await tokens.create('admin')}\n`)
    logger.info(`wrote an admin token to ${folder.adminToken}`)
  })

  if (roles.has('warehouse') && !settings.clickhouseUrl) {
    const engine = await startEngine({ folder: folder.warehouse, program: settings.clickhouseBin, logger })
    onClose(() => engine.stop())
  }
  const warehouse = new Warehouse(settings)
  onClose(() => warehouse.close())
  const log = await openEventLog(settings, logger)
  onClose(() => log.close())
  const store = await openObjectStore(settings)
  onClose(async () => store.close())

  const checks: Record<string, () => Promise<unknown>> = { log: () => log.check() }
  if (roles.has('warehouse') || roles.has('api')) checks.warehouse = () => warehouse.check()
  if (roles.has('archive')) checks.archive = () => store.check()

  const app = createServer({ settings, logger, tokens, checks })
  if (roles.has('collector')) {
    collectorRoutes(app, { log })
    tokenRoutes(app, { tokens })
  }
  if (roles.has('api')) {
    questionRoutes(app, { warehouse, log, settings })
    repoRoutes(app, { warehouse })
    verifyRoutes(app, { warehouse })
    pipelineRoutes(app, { log, store, warehouse })
  }
  await app.listen({ host, port })

  // The consumers outlast the HTTP server, so that they still see what its last requests append.
  const consuming = new AbortController()
  const parts = { log, logger, signal: consuming.signal }
  const consumers = [
    roles.has('warehouse') && runWarehouseConsumer({ ...parts, warehouse }),
    roles.has('archive') && runArchiveConsumer({ ...parts, store, settings }),
  ].filter((run) => run !== false)
  onClose(async () => {
    consuming.abort()
    await Promise.allSettled(consumers)
  })
  onClose(() => closeServer(app))

  const url = urlOf(app.server.address() as AddressInfo, host, Boolean(settings.tlsCertFile))
  await allOf([
    roles.has('collector') && writeDurably(folder.collectorAddress, `${url}\n`, 0o644),
    roles.has('api') && writeDurably(folder.apiAddress, `${url}\n`, 0o644),
  ])
  logger.info({ url, roles: [...roles] }, 'revtap is running')
  if (!stopped.aborted) await Promise.race([once(stopped, 'abort'), ...consumers])
  logger.info('stopping')
}

/** How a command on this machine reaches the server. */
function urlOf({ port }: AddressInfo, host: string, tls: boolean): string {
  const name = host === '0.0.0.0' ? '127.0.0.1' : host === '::' ? '::1' : host
  return `${tls ? 'https' : 'http'}://${name.includes(':') ? `[${name}]` : name}:${port}`
}
