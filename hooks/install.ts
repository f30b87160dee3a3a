import type { Connection } from '../runtime/client.ts'
import { settingEvent } from '../schemas/settings.ts'
import { drainRepository, freshKey, newLedger } from './drain.ts'
import { EventWriter } from './event-writer.ts'
import { readRefs, tipsOf } from './git/refs.ts'
import type { Repository } from './git/repository.ts'
import { HookFolder } from './hook-folder.ts'
import { identify, type Opened } from './identity.ts'
import { hookPaths, installLauncher, removeLauncher } from './launcher.ts'
import { type Ledger, readLedger, removeLedger, withLedger } from './ledger.ts'
import { readLive, recordStart } from './record.ts'

export interface Installation {
  folder: HookFolder
  /** The ledgers of the repositories that the folder already serves, by their git folder. */
  served: Map<string, Ledger>
  /** Undefined while the server is down. */
  api: Connection | undefined
}

export async function servedBy(folder: HookFolder): Promise<Map<string, Ledger>> {
  const served = new Map<string, Ledger>()
  for (const gitDir of await folder.repositories()) {
    const ledger = await readLedger(gitDir)
    if (ledger?.hookFolder === folder.path) served.set(gitDir, ledger)
  }
  return served
}

/** Starts the repository's ledger, and then installs the launcher. Running it again changes nothing. */
export async function install(
  { folder, served, api }: Installation,
  source: Opened,
): Promise<Ledger | undefined> {
  const { repo, name } = source
  const settings = await folder.settings()
  const { hooks } = await hookPaths(repo)
  if (!hooks.startsWith(`${repo.gitDir}/`)) {
    throw new Error(`its hooks are in ${hooks} (core.hooksPath), which other repositories may share`)
  }

  const tips = tipsOf((await readRefs(repo)).revs, settings.commitRefs)
  const key = api ? (await identify(api, source, tips)).key : (source.ledger?.key ?? freshKey(name))
  for (const [gitDir, other] of source.ledger ? [] : served) {
    if (api ? other.key !== key : other.name !== name) continue
    throw new Error(`${gitDir} already has the name ${JSON.stringify(name)}: give another with --name`)
  }

  await withLedger(repo.gitDir, async (existing) => {
    if (existing && served.has(repo.gitDir)) return
    const ledger = existing ?? newLedger(repo, { key, name, started: Date.now(), refs: {} })
    const recording = { folder, settings, repo, ledger }
    const live = await readLive(recording)
    if (!existing) ledger.refs = Object.fromEntries(live.refs.revs)
    await recordStart(recording, live)
  })
  await installLauncher(repo, folder.path)
  return readLedger(repo.gitDir)
}

/** Restores the hook that was there. Returns the folder in whose spool the repository's last events now wait. */
export async function uninstall(repo: Repository): Promise<HookFolder | undefined> {
  await removeLauncher(repo)
  const ledger = await readLedger(repo.gitDir)
  const folder = ledger && new HookFolder(ledger.hookFolder)
  const inUse = folder && (await folder.settingsFile.read())
  if (inUse) {
    await drainRepository(folder, repo.gitDir)
    const writer = new EventWriter(folder.spool.addEvents)
    const time = Math.max(Date.now(), ledger.started + 1)
    await writer.write(
      settingEvent({ repo_key: ledger.key, kind: 'hooked', name: String(time), value: null, time }),
    )
    await writer.flush()
    await folder.unregister(repo.gitDir)
  }
  await removeLedger(repo.gitDir)
  return inUse && folder
}
