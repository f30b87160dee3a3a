// Starts recording the repositories that appeared after the install, and follows those that were renamed.
import { nameFault } from '../../schemas/repo-key.ts'
import { isBranchOrTag, readRefs, tipsOf } from '../git/refs.ts'
import { hostOf, launcherPathsIn, slotOf } from '../hosts/hosts.ts'
import { isLauncher, planInstall } from '../hosts/launcher.ts'
import { nameFromPath, type Root, rootOf, type Roots } from '../hosts/roots.ts'
import { folderName } from '../hosts/sources.ts'
import { continuesStored, freshKey } from '../ledger/identity.ts'
import { type Ledger, newLedger } from '../ledger/ledger.ts'
import { readPolicy } from '../exclusions/policy.ts'
import type { Entry } from '../spool/entry.ts'
import { recordStart } from './record.ts'
import { type Recording, takeSnapshot, targetOf } from './recording.ts'
import { nextStamp } from '../../runtime/stamp.ts'

/**
 * The name for a repository that has no ledger, or undefined if the hook is not meant for it. A shared launcher also
 * runs for such repositories. So one is recorded only if it is in a root or has a launcher of its own, which it got as
 * a copy or from the host's template.
 */
export async function nameOfNewRepo(roots: Roots, gitDir: string, project?: string | null) {
  const root = rootOf(roots, gitDir)
  if (!root && !(await Promise.all(launcherPathsIn(gitDir).map(isLauncher))).includes(true)) return undefined
  if (hostOf(gitDir, root).hashesPaths) return project ?? undefined
  return nameFromPath(gitDir, root) ?? folderName(gitDir)
}

/** Starts a ledger from where the refs stood before the first spooled push. Call it with the ledger's lock. */
export async function adopt(
  recording: Omit<Recording, 'ledger'>,
  { name, root }: { name: string; root: Root | undefined },
  waiting: () => Promise<Entry[]>,
): Promise<void> {
  const { folder, host, settings, repo } = recording
  if (nameFault(name)) throw new Error(`its name is not valid (${nameFault(name)}): install it with --name`)
  const now = await readRefs(repo)
  const slot = await slotOf(repo, root)
  for (const edit of slot?.gitDir ? await planInstall(slot, folder.path) : []) await edit.apply()

  const entries = await waiting()
  const moves = entries.flatMap((entry) => entry.moves)
  const { privateRevs } = await readRefs(repo, moves)
  const refs = Object.fromEntries(now.revs)
  for (const move of moves.reverse()) {
    const isPrivate = repo.excludes(move.ref) || (!isBranchOrTag(move.ref) && privateRevs?.has(move.old))
    if (move.old === repo.zero || isPrivate) delete refs[targetOf(move, now)]
    else refs[targetOf(move, now)] = move.old
  }

  // The worker cannot wait for the server, or ask an admin for another name. It then starts the repository anew.
  const source = { path: repo.gitDir, name, named: false, repo, ledger: undefined }
  const server = await folder.quickClient()
  const tips = async () => tipsOf(now.revs, settings.commitRefs)
  const lookup = await server?.lookUp(name).catch(() => undefined)
  const isReplica = host.replicates && lookup?.stored?.hooked
  const mayContinue = server && lookup && (lookup.stored?.holdsCommits || isReplica)
  const continues =
    mayContinue && (await continuesStored(folder, server, source, lookup, tips).catch(() => false))
  const [key, replicated] = continues ? [lookup.key, isReplica] : [freshKey(name)]

  const ledger = newLedger(repo, slot, { key, name, started: entries[0]!.time - 1, refs, replicated })
  if ((await readPolicy(repo.gitDir)).backfill !== false && Object.keys(refs).length > 0)
    await folder.spool.addHistory(repo.gitDir)
  await recordStart({ ...recording, ledger }, await takeSnapshot({ ...recording, ledger }))
}

/** Updates a ledger after a move on disk, or a push that reports another name. A name that an admin gave stays. */
export function applyRename(
  ledger: Ledger,
  gitDir: string,
  root: Root | undefined,
  project: string | null,
): Ledger {
  const moved = ledger.gitDir !== gitDir
  const name = project ?? (moved ? nameFromPath(gitDir, root) : undefined)
  const renamed = name && name !== ledger.name && !ledger.keepsName && !nameFault(name)
  return {
    ...ledger,
    ...(moved && { gitDir, movedFrom: ledger.gitDir }),
    ...(renamed && { name, named: nextStamp(ledger.named) }),
  }
}
