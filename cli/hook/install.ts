import { mkdir } from 'node:fs/promises'
import type { HookFolder, HookSettings } from '../hooks/hook-folder.ts'
import { call, connect, type Connection, isPassing } from '../runtime/client.ts'
import { dataFolder } from '../runtime/data-folder.ts'
import { errorMessage, HttpError, UsageError } from '../runtime/errors.ts'
import type { Settings } from '../runtime/settings.ts'
import { TokenFile, type TokenInfo } from '../runtime/tokens.ts'
import { backfill, openPaths } from './backfill.ts'
import { reportFailure } from './failures.ts'
import { notice } from './output.ts'
import { tokenAdmin } from './token.ts'

export async function installHooks(
  settings: Settings,
  paths: string[],
  options: { name?: string; backfill: boolean; bundle: URL },
) {
  const { catchUp, HookFolder, install, sendAll, servedBy, syncRepositories, wakeWorker } =
    await import('../hooks/index.ts')
  const sources = await openPaths(paths, options.name)
  if (sources.length === 0) return

  const folder = new HookFolder(dataFolder(settings).hook)
  if (!settings.hookDir) await mkdir(settings.dataDir, { recursive: true, mode: 0o700 })
  await folder.setUp(await hookSettings(settings, folder), options.bundle)

  // The hook can be installed while the server is down. Only the backfill has to wait.
  let api: Connection | undefined
  let outage: unknown
  try {
    api = await connect(settings, 'api')
    await catchUp(api)
  } catch (error) {
    if (!isPassing(error)) throw error
    ;[api, outage] = [undefined, error]
  }

  const installation = { folder, api, served: await servedBy(folder) }
  const installed: typeof sources = []
  for (const source of sources) {
    try {
      installed.push({ ...source, ledger: await install(installation, source) })
      notice(`${source.path}: installed the hook, as ${source.name}`)
    } catch (error) {
      reportFailure(source.path, error)
    }
  }
  // A repository that had a ledger may have moved on while it had no working hook.
  const resumed = sources.filter(({ ledger, repo }) => ledger && installed.some((done) => done.repo === repo))
  await syncRepositories(
    folder,
    resumed.map(({ repo }) => repo),
    (repo, error) => reportFailure(repo.gitDir, error),
  )

  if (api) {
    await sendAll(folder)
    if (options.backfill) await backfill(settings, installed)
    return
  }
  wakeWorker(folder)
  notice(`${errorMessage(outage)}\npushes will wait in the spool until it is back`)
  if (options.backfill)
    throw new Error('the history so far was not sent: run `revtap backfill` once the server is up')
}

async function hookSettings(settings: Settings, folder: HookFolder): Promise<HookSettings> {
  const { url, caFile, commitRefs, lineStats, sendMailmap } = settings
  const remote = url ? await connect(settings, 'collector') : undefined
  return {
    collector: url ? { url } : { addressFile: dataFolder(settings).collectorAddress },
    token: await ingestToken(settings, remote, (await folder.settingsFile.read())?.token),
    caFile,
    proxy: remote?.proxy,
    commitRefs,
    lineStats,
    sendMailmap,
  }
}

/** The hook never stores an admin token. It keeps an ingest token that it was given or has, or else gets a new one. */
async function ingestToken(settings: Settings, remote: Connection | undefined, current: string | undefined) {
  const roleOf = async (token: string) => {
    if (!remote) return (await new TokenFile(dataFolder(settings).tokens).find(token))?.role
    try {
      return (await call<TokenInfo>({ ...remote, token }, 'GET', '/v1/tokens/self')).role
    } catch (error) {
      if (error instanceof HttpError && error.status === 401) return undefined
      throw error
    }
  }
  if (settings.token) {
    const role = await roleOf(settings.token)
    if (role === 'ingest') return settings.token
    if (!role) throw new Error('REVTAP_TOKEN is unknown to the collector, or was revoked')
    if (role === 'read')
      throw new UsageError('REVTAP_TOKEN is a read token, and the hook needs an ingest or admin token')
  }
  if (current && (await roleOf(current)) === 'ingest') return current
  return (await tokenAdmin(settings)).create('ingest')
}
