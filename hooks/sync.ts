// Finds what changed without the hook: a server-side fetch, `update-ref`, a new default branch.
import pMap from 'p-map'
import { pause } from '../runtime/retry.ts'
import { drainRepository, graceMilliseconds } from './drain.ts'
import type { Move } from './git/ref-updates.ts'
import { readRefs } from './git/refs.ts'
import type { Repository } from './git/repository.ts'
import { branchOf, sameBranch } from './git/standing.ts'
import type { HookFolder } from './hook-folder.ts'
import { type Ledger, readLedger } from './ledger.ts'

/** Spools the events of the repositories' waiting pushes and hookless changes. One that fails stops no other. */
export async function syncRepositories(
  folder: HookFolder,
  repos: Repository[],
  onFailure: (repo: Repository, error: unknown) => void,
): Promise<void> {
  const each = <T>(some: Repository[], work: (repo: Repository) => Promise<T>) =>
    pMap(some, (repo) => work(repo).catch((error: unknown) => onFailure(repo, error)), { concurrency: 4 })

  const suspects = new Map<Repository, Move[]>()
  await each(repos, async (repo) => {
    const found = await unexplained(folder, repo)
    if (found) suspects.set(repo, found)
  })
  // A ref may have moved for a push whose hook is yet to run.
  if ([...suspects.values()].some((moves) => moves.length > 0)) await pause(graceMilliseconds)
  await each([...suspects.keys()], async (repo) => {
    const still = new Set((await unexplained(folder, repo))?.map((move) => `${move.old} ${move.ref}`))
    const moves = suspects.get(repo)!.filter((move) => still.has(`${move.old} ${move.ref}`))
    await folder.spool.addInferred(repo.gitDir, moves)
    await drainRepository(folder, repo.gitDir)
  })
}

/** The moves from the ledger to the live refs, or undefined where the ledger is up to date. */
async function unexplained(folder: HookFolder, repo: Repository) {
  await drainRepository(folder, repo.gitDir)
  // The ledger first: the other way round, a push recorded in between would look like a rewind.
  const ledger = await readLedger(repo.gitDir)
  if (!ledger) throw new Error('it has no hook: run `revtap hook install`')
  const refs = await readRefs(repo)
  const moves = movesSince(ledger, refs.revs, repo.zero)
  return moves.length > 0 || !sameBranch(branchOf(repo, refs), ledger.branch) ? moves : undefined
}

export function movesSince(ledger: Ledger, revs: Map<string, string>, zero: string) {
  return [...new Set([...Object.keys(ledger.refs), ...revs.keys()])]
    .map((ref) => ({ ref, old: ledger.refs[ref] ?? zero, new: revs.get(ref) ?? zero }))
    .filter((move) => move.old !== move.new)
}
