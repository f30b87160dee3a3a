// Takes in repositories that appeared after the install, and follows those that were renamed.
import { existsSync } from 'node:fs'
import { randomBytes } from 'node:crypto'
import { nameFault, suffixedKey } from '../../schemas/repo-key.ts'
import { ApiClient } from '../client/api-client.ts'
import { readRefs, type Refs, tipsOf } from '../git/refs.ts'
import type { HookFolder } from '../spool/hook-folder.ts'
import { hostOf, ownPlaces, slotOf } from '../hosts/hosts.ts'
import { isLauncher, planInstall } from '../hosts/launcher.ts'
import { checkIdentity } from '../ledger/identity.ts'
import { type Ledger, newLedger, readLedger } from '../ledger/ledger.ts'
import { readLive, type Recording, recordStart, targetOf } from './record.ts'
import { nameByPlace, type Root, rootOf, type Roots } from '../hosts/roots.ts'
import { folderName, gitDirsIn } from '../hosts/sources.ts'
import type { Entry } from '../spool/spool.ts'

/** A key that is new for certain, for when the server cannot be asked. */
export const freshKey = (name: string) => suffixedKey(name, randomBytes(6).toString('hex'))

/**
 * The name under which a repository without a ledger is to be recorded, if it is to be. A launcher that is
 * shared runs for other repositories too. One of its own came with a copy, or from the host's template.
 */
export async function nameOfNewRepo(roots: Roots, gitDir: string, project?: string | null) {
  if (roots.leftOut.includes(gitDir)) return undefined
  const root = rootOf(roots, gitDir)
  if (!root && !(await Promise.all(ownPlaces(gitDir).map(isLauncher))).includes(true)) return undefined
  if (hostOf(gitDir, root).hashesPaths) return project ?? undefined
  return nameByPlace(gitDir, root) ?? folderName(gitDir)
}

/** Starts a ledger from where the refs stood before the first spooled push. Call with the ledger's lock. */
export async function adopt(
  recording: Omit<Recording, 'ledger'>,
  { name, root }: { name: string; root: Root | undefined },
  waiting: () => Promise<Entry[]>,
): Promise<void> {
  const { folder, repo } = recording
  if (nameFault(name)) throw new Error(`its name is not valid (${nameFault(name)}): install it with --name`)
  const slot = await slotOf(repo, root)
  for (const edit of slot?.gitDir ? await planInstall(slot, folder.path) : []) await edit.apply()

  const now = await readRefs(repo)
  const refs = Object.fromEntries(now.revs)
  const entries = await waiting()
  for (const move of entries.flatMap((entry) => entry.moves).reverse()) {
    if (move.old === repo.zero || repo.excludes(move.ref)) delete refs[targetOf(move, now)]
    else refs[targetOf(move, now)] = move.old
  }
  const key = (await backfilledKey(recording, name, now).catch(() => undefined)) ?? freshKey(name)
  const ledger = newLedger(repo, slot, { key, name, started: entries[0]!.time - 1, refs })
  if ((root?.backfill ?? true) && Object.keys(refs).length > 0) await folder.spool.addHistory(repo.gitDir)
  await recordStart({ ...recording, ledger }, await readLive({ ...recording, ledger }))
}

/** Where a backfill has already stored this history under that name, the hook goes on from there. */
async function backfilledKey(
  { folder, settings, repo }: Omit<Recording, 'ledger'>,
  name: string,
  refs: Refs,
) {
  const server = new ApiClient(await folder.connection('api'), undefined, { impatient: true })
  const lookup = await server.lookUp(name)
  if (lookup.stored?.hooked !== false || !lookup.stored.holdsCommits) return undefined
  const source = { path: repo.gitDir, name, named: false, repo, ledger: undefined }
  await checkIdentity(server, source, lookup, tipsOf(refs.revs, settings.commitRefs))
  return lookup.key
}

/** The ledger after a move on disk, or a push that brings another name. Its name follows, unless that was given. */
export function applyRename(
  ledger: Ledger,
  gitDir: string,
  root: Root | undefined,
  project: string | null,
): Ledger {
  const moved = ledger.gitDir !== gitDir
  const name = project ?? (moved ? nameByPlace(gitDir, root) : undefined)
  const renamed = name && name !== ledger.name && !ledger.keepsName && !nameFault(name)
  return {
    ...ledger,
    ...(moved && { gitDir, movedFrom: ledger.gitDir }),
    ...(renamed && { name, named: Math.max(Date.now(), ledger.named + 1) }),
  }
}

/** Where the repository that was at `path` is now, if it has moved within a root. */
export async function currentPath(folder: HookFolder, path: string): Promise<string> {
  if (existsSync(path)) return path
  for (const gitDir of await gitDirsIn((await folder.roots()).roots.map((root) => root.path))) {
    const ledger = await readLedger(gitDir).catch(() => undefined)
    if (ledger?.gitDir === path || ledger?.movedFrom === path) return gitDir
  }
  return path
}
