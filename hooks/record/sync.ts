// Finds what changed without the hook: a server-side fetch, `update-ref`, a new default branch, a new repository.
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import pMap from 'p-map'
import { versionedFile } from '../../runtime/files.ts'
import { pause } from '../../runtime/retry.ts'
import { nameOfNewRepo } from './adopt.ts'
import { drainRepository, graceMilliseconds } from './drain.ts'
import { excludesRepo } from '../git/exclusions.ts'
import { fingerprintOf } from './fingerprint.ts'
import type { Move } from '../git/ref-updates.ts'
import { readRefs } from '../git/refs.ts'
import { Repository } from '../git/repository.ts'
import { branchOf, sameBranch } from '../git/ref-snapshot.ts'
import type { HookFolder, HookSettings } from '../spool/hook-folder.ts'
import { hostOf } from '../hosts/hosts.ts'
import { planInstall } from '../hosts/launcher.ts'
import { movesSince, readLedger } from '../ledger/ledger.ts'
import { rootOf, type Roots } from '../hosts/roots.ts'
import { gitDirsIn, type OnFailure } from '../hosts/sources.ts'

/** The fingerprints of the repositories that the last syncs found nothing in. Only a cache. */
export const syncedPath = (folder: HookFolder) => join(folder.path, 'synced.json')
type Synced = { excluded: string; fingerprints: Record<string, string> }

/** Syncs all that the folder serves, and all that has appeared in its roots. */
export async function syncAll(folder: HookFolder, onFailure: OnFailure): Promise<void> {
  const served = await folder.repositories()
  for (const gone of served.filter((gitDir) => !existsSync(gitDir))) await folder.unregister(gone)
  const found = await gitDirsIn((await folder.roots()).roots.map(({ path }) => path))
  await syncRepositories(folder, [...new Set([...served.filter(existsSync), ...found])], onFailure)
}

/** Spools the events of the repositories' waiting pushes and hookless changes. One that fails stops no other. */
export async function syncRepositories(folder: HookFolder, gitDirs: string[], onFailure: OnFailure) {
  const each = (some: string[], work: (gitDir: string) => Promise<void>) =>
    pMap(some, (gitDir) => work(gitDir).catch((error: unknown) => onFailure(gitDir, error)), {
      concurrency: 4,
    })
  const context = { folder, settings: await folder.settings(), roots: await folder.roots() }
  const file = versionedFile<Synced>(syncedPath(folder), 1)
  const excluded = context.settings.excludeRefs.join()
  const last = await file.read()
  const fingerprints = last?.excluded === excluded ? last.fingerprints : {}
  const pushed = new Set((await folder.spool.entries()).map((entry) => entry.gitDir))

  const drifts = new Map<string, Drift>()
  await each(gitDirs, async (gitDir) => {
    const fingerprint = fingerprintOf(gitDir)
    if (fingerprint && fingerprint === fingerprints[gitDir] && !pushed.has(gitDir)) return
    delete fingerprints[gitDir]
    const found = await findDrift(context, gitDir)
    if (typeof found === 'object') drifts.set(gitDir, found)
    else if (found === 'current' && fingerprint) fingerprints[gitDir] = fingerprint
  })
  // A ref may have moved for a push whose hook is yet to run.
  if ([...drifts.values()].some(({ moves, isNew }) => isNew || moves.length > 0))
    await pause(graceMilliseconds)
  await each([...drifts.keys()], async (gitDir) => {
    const again = await findDrift(context, gitDir)
    if (typeof again !== 'object') return
    const still = new Set(again.moves.map((move) => `${move.old} ${move.ref}`))
    const moves = drifts.get(gitDir)!.moves.filter((move) => still.has(`${move.old} ${move.ref}`))
    await folder.spool.addInferred(gitDir, moves)
    await drainRepository(folder, gitDir)
  })
  const kept = Object.entries(fingerprints).filter(([gitDir]) => existsSync(gitDir))
  await file.write({ excluded, fingerprints: Object.fromEntries(kept) })
}

interface Drift {
  /** From the ledger to the live refs. */
  moves: Move[]
  isNew?: true
}

async function findDrift(
  { folder, settings, roots }: { folder: HookFolder; settings: HookSettings; roots: Roots },
  gitDir: string,
): Promise<Drift | 'current' | 'not recorded'> {
  await drainRepository(folder, gitDir)
  // The ledger first: the other way round, a push recorded in between would look like a rewind.
  const ledger = await readLedger(gitDir)
  const name = ledger?.name ?? (await nameOfNewRepo(roots, gitDir))
  const moved = ledger && ledger.gitDir !== gitDir
  if (name === undefined || (!moved && excludesRepo(settings, name))) return 'not recorded'
  if (!ledger) return { moves: [], isNew: true }
  if (ledger.hookFolder !== folder.path) return 'not recorded'

  // Gitolite clears the drop-in out whenever its rules change.
  const dropIn = await hostOf(gitDir, rootOf(roots, gitDir)).dropIn?.(gitDir)
  if (dropIn && ledger.launcher && !existsSync(join(gitDir, dropIn))) {
    for (const edit of await planInstall({ file: join(gitDir, dropIn), gitDir }, folder.path))
      await edit.apply()
  }
  const repo = (await Repository.open(gitDir)).without(settings.excludeRefs)
  const refs = await readRefs(repo)
  const moves = movesSince(ledger, repo, refs)
  return moved || moves.length > 0 || !sameBranch(branchOf(repo, refs), ledger.branch) ? { moves } : 'current'
}
