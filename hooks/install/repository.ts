// Installs the hook in one repository, or removes it.
import { existsSync, realpathSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import { settingEvent } from '../../schemas/settings.ts'
import type { ApiClient } from '../client/api-client.ts'
import { EventWriter } from '../client/event-writer.ts'
import type { Report } from '../client/report.ts'
import type { Gate } from '../exclusions/gate.ts'
import { readRefs, tipsOf } from '../git/refs.ts'
import type { Repository } from '../git/repository.ts'
import { hostOf, launcherPathsIn, slotOf } from '../hosts/hosts.ts'
import { type Edit, planInstall, planRemoval } from '../hosts/launcher.ts'
import { isWithin, rootOf, type Roots } from '../hosts/roots.ts'
import { whyErased } from '../ledger/erased.ts'
import { checkIdentity, continuesStored, freshKey, NameTaken, type Opened } from '../ledger/identity.ts'
import {
  instanceAt,
  launcherOf,
  type Ledger,
  ledgerFolder,
  newLedger,
  readLedger,
  removeLedger,
  withLedger,
  writeLedger,
} from '../ledger/ledger.ts'
import { drainRepository } from '../record/drain.ts'
import { recordStart } from '../record/record.ts'
import { takeSnapshot } from '../record/recording.ts'
import { type ExtractionSettings, HookFolder } from '../spool/hook-folder.ts'
import { nextStamp } from '../../runtime/stamp.ts'

export interface Installation {
  folder: HookFolder
  gate: Gate
  settings: ExtractionSettings
  roots: Roots
  /** The ledgers of the repositories that the folder already serves, by their git folder. */
  served: Map<string, Ledger>
  /** Undefined while the server is down. */
  server: ApiClient | undefined
  /** The user gave the name, so it does not follow the host's. */
  keepsName: boolean
  /** Lets only one repository at a time change a launcher that several share. */
  inTurn<T>(work: () => Promise<T>): Promise<T>
  perform(edits: Edit[]): Promise<void>
}

/** Makes edits or, in a dry run, lists each once. */
export function editRunner(dryRun: boolean | undefined, report: Report): Installation['perform'] {
  const listed = new Set<string>()
  return async (edits) => {
    for (const edit of edits) {
      if (!dryRun) await edit.apply()
      else if (!listed.has(edit.text)) report.wouldDo(edit.text)
      listed.add(edit.text)
    }
  }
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
export async function install(installation: Installation, given: Opened): Promise<void> {
  const { folder, gate, served, perform } = installation
  const { repo, host, rules } = await gate.admit(given.repo, [given.name])
  const settings = { ...installation.settings, ...rules }
  const { gitDir } = repo
  const slot = await slotOf(repo, rootOf(installation.roots, gitDir))
  if (slot) await planInstall(slot, folder.path) // If the slot is taken, this throws before anything has changed.
  const source = await leaveErasedKey(installation, { ...given, repo })
  const { key, hooked } = await keyFor(installation, source)
  const launcher = launcherOf(slot)

  const start = () =>
    withLedger(gitDir, async (existing) => {
      if (existing && served.has(gitDir)) {
        await folder.register(gitDir, existing.key)
        return writeLedger(gitDir, { ...existing, launcher })
      }
      const fields = {
        key,
        name: source.name,
        started: Date.now(),
        refs: {},
        replicated: host.replicates && hooked,
      }
      const ledger = { ...(existing ?? newLedger(repo, slot, fields)), launcher }
      if (installation.keepsName) ledger.keepsName = true
      const recording = { folder, host, settings, repo, ledger }
      const live = await takeSnapshot(recording)
      if (!existing) ledger.refs = Object.fromEntries(live.refs.revs)
      await recordStart(recording, live)
      if (existing && existing.hookFolder !== folder.path) await release(existing, gitDir).catch(() => {})
    })
  if (!served.has(gitDir) || source.ledger?.launcher !== launcher || !instanceAt(gitDir)) {
    await perform([{ text: `write the ledger in ${ledgerFolder(gitDir)}, as ${source.name}`, apply: start }])
  }
  const place = async () => perform(slot ? await planInstall(slot, folder.path) : [])
  await (slot?.gitDir ? place() : installation.inTurn(place))
  // Any other launcher in the repository either never runs, or would spool each push a second time.
  for (const file of removableLaunchers(gitDir, source.ledger))
    if (file !== slot?.file) await perform(await planRemoval(file))
}

function removableLaunchers(gitDir: string, ledger: Ledger | undefined): Set<string> {
  const recorded = resolve(gitDir, ledger?.launcher ?? '..')
  const places = [...launcherPathsIn(gitDir), ...(isWithin(recorded, gitDir) ? [recorded] : [])]
  // If the hooks folder is a link, other repositories share the launcher in it.
  return new Set(
    places.filter((file) => !existsSync(dirname(file)) || realpathSync(dirname(file)) === dirname(file)),
  )
}

/** An admin who gives a name to an erased repository wants it recorded anew. A plain install leaves it erased. */
async function leaveErasedKey(
  { server, keepsName, served, perform }: Installation,
  source: Opened,
): Promise<Opened> {
  const { repo, name, ledger } = source
  if (!server || !keepsName) return source
  const refusal = await whyErased(repo, await server.lookUp(name))
  if (refusal) throw new NameTaken(`${refusal}: give it another name with --name`)
  if (!ledger || !(await whyErased(repo, await server.lookUp(name, ledger.key)))) return source
  await perform([
    { text: `remove ${ledgerFolder(repo.gitDir)}`, apply: () => endLedger(repo.gitDir, ledger) },
  ])
  served.delete(repo.gitDir)
  return { ...source, ledger: undefined }
}

/** Chooses the key to store the repository's rows under. It throws if another repository has the name. */
async function keyFor({ folder, server, settings, served }: Installation, source: Opened) {
  const { repo, name, ledger } = source
  const tips = async () => tipsOf((await readRefs(repo)).revs, settings.commitRefs)
  const lookup = await server?.lookUp(name, ledger?.key)
  if (ledger) {
    if (server && lookup)
      await checkIdentity(server, source, lookup, lookup.stored?.holdsCommits ? await tips() : [])
    return { key: ledger.key }
  }
  for (const [gitDir, other] of served) {
    if (lookup ? other.key !== lookup.key : other.name !== name) continue
    throw new Error(`${gitDir} already has the name ${JSON.stringify(name)}: give another with --name`)
  }
  const continues = server && lookup && (await continuesStored(folder, server, source, lookup, tips))
  return continues ? { key: lookup.key, hooked: lookup.stored?.hooked } : { key: freshKey(name) }
}

/** Tells the ledger's folder that it no longer serves the repository, which it would otherwise report as deleted. */
async function release({ hookFolder, key }: Ledger, gitDir: string): Promise<void> {
  const folder = new HookFolder(hookFolder)
  if (!(await folder.settingsFile.read())) return
  await folder.keys.set(key, { key, gitDir, state: 'uninstalled' })
  await folder.unregister(gitDir)
}

/** Restores the repository's own hooks, and spools its last events. */
export async function uninstall(repo: Repository, perform: Installation['perform']): Promise<void> {
  const { gitDir } = repo
  const ledger = await readLedger(gitDir)
  for (const file of removableLaunchers(gitDir, ledger)) await perform(await planRemoval(file))
  await perform((await hostOf(gitDir).planCleanup?.(gitDir)) ?? [])
  if (!existsSync(ledgerFolder(gitDir))) return
  await perform([{ text: `remove ${ledgerFolder(gitDir)}`, apply: () => endLedger(gitDir, ledger) }])
}

/** Spools the repository's last events, and removes its ledger. */
async function endLedger(gitDir: string, ledger: Ledger | undefined): Promise<void> {
  const folder = ledger && new HookFolder(ledger.hookFolder)
  if (folder && (await folder.settingsFile.read())) {
    await drainRepository(folder, gitDir)
    const writer = new EventWriter(folder.spool.addEvents)
    const time = nextStamp(ledger.started)
    await writer.write(
      settingEvent({ repo_key: ledger.key, kind: 'hooked', name: String(time), value: null, time }),
    )
    await writer.flush()
    await release(ledger, gitDir)
  }
  await removeLedger(gitDir)
}
