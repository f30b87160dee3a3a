// Records a repository's spooled entries in the order in which its refs really moved.
import { existsSync } from 'node:fs'
import { pause } from '../../runtime/retry.ts'
import { adopt, applyRename, nameOfNewRepo, currentPath } from './adopt.ts'
import { excludesRepo } from '../git/exclusions.ts'
import { NotARepository, Repository } from '../git/repository.ts'
import type { HookFolder } from '../spool/hook-folder.ts'
import { readLedger, withLedger } from '../ledger/ledger.ts'
import { follows, pushDigest, readLive, recordEntry, type Recording, targetOf } from './record.ts'
import { type Root, rootOf } from '../hosts/roots.ts'
import type { Entry } from '../spool/spool.ts'

/** Refs move before the hook runs. This is how long a move may stay unexplained before it counts as hookless. */
export const graceMilliseconds = 3000

/** Returns once the entries that were waiting for this repository are recorded. */
export async function drainRepository(folder: HookFolder, path: string): Promise<void> {
  const gitDir = await currentPath(folder, path)
  const known = await readLedger(gitDir)
  const former = [known?.gitDir, known?.movedFrom].filter((other) => other && !existsSync(other))
  const waiting = async () =>
    (await folder.spool.entries()).filter((entry) => entry.gitDir === gitDir || former.includes(entry.gitDir))
  const first = await waiting()
  if (first.length === 0) return

  const due = new Set(first.map((entry) => entry.name))
  const [settings, roots] = await Promise.all([folder.settings(), folder.roots()])
  const root = rootOf(roots, gitDir)
  const project = first.findLast((entry) => entry.project)?.project ?? null
  const name = known
    ? applyRename(known, gitDir, root, project).name
    : await nameOfNewRepo(roots, gitDir, project)
  if (name === undefined ? existsSync(gitDir) : excludesRepo(settings, name)) {
    for (const entry of due) await folder.spool.remove('pushes', entry)
    return
  }

  for (let done = false; !done;) {
    let repo: Repository
    try {
      repo = (await Repository.open(gitDir)).without(settings.excludeRefs) // each time, as a shallow boundary can move
    } catch (error) {
      if (!(error instanceof NotARepository)) throw error
      for (const entry of due) await folder.spool.setFileAside('pushes', entry, error.message)
      return
    }
    done = await withLedger(repo.gitDir, async (ledger) => {
      const entries = await waiting()
      if (!entries.some((entry) => due.has(entry.name))) return true
      if (!ledger) await adopt({ folder, settings, repo }, { name: name ?? '', root }, waiting)
      else due.delete(await step({ folder, settings, repo, ledger }, root, entries))
      return due.size === 0
    })
  }
}

/** Takes the next step, and returns the name of the entry that it finished, if any. */
async function step(recording: Recording, root: Root | undefined, spooled: Entry[]): Promise<string> {
  const { folder, repo, ledger } = recording
  const entries = spooled.map((entry) => ({
    ...entry,
    moves: entry.moves.filter(({ ref }) => !repo.excludes(ref)),
  }))
  const finish = async ({ name }: Entry) => folder.spool.remove('pushes', name).then(() => name)
  const recorded = entries.find((entry) => entry.name === ledger.lastEntry)
  if (recorded) return finish(recorded)
  if (ledger.gitDir !== repo.gitDir) await folder.register(repo.gitDir)

  const live = await readLive(recording)
  const fits = (entry: Entry) => entry.moves.every((move) => follows(recording, live.refs, move))
  let next = entries[0]!
  if (next.source === 'hook' && !fits(next)) {
    // Its refs moved before it in a way that the ledger has not seen: by a push spooled later, or without the hook.
    const gaps = new Map(
      next.moves
        .filter((move) => !follows(recording, live.refs, move))
        .map((move) => [targetOf(move, live.refs), move]),
    )
    const earlier = entries.find(
      (entry) => fits(entry) && entry.moves.some((move) => gaps.has(targetOf(move, live.refs))),
    )
    const { lastPush } = ledger
    if (earlier) {
      next = earlier
    } else if (Math.abs(Date.now() - next.time) < graceMilliseconds) {
      await pause(100)
      return ''
    } else if (lastPush?.digest === pushDigest(next) && next.time - lastPush.time < graceMilliseconds) {
      return finish(next) // two launchers ran for one push, as in a copy that came into a server-wide root
    } else {
      // Where a ref already is as the ledger has it, nothing is missing: this push was merely spooled late.
      const missed = [...gaps]
        .filter(([ref]) => live.refs.revs.get(ref) !== ledger.refs[ref])
        .map(([ref, move]) => ({ ref, old: ledger.refs[ref] ?? repo.zero, new: move.old }))
      if (missed.length > 0) {
        await folder.spool.addInferred(next.gitDir, missed, next.time - 1)
        return ''
      }
    }
  }
  await recordEntry(recording, live, next, applyRename(ledger, repo.gitDir, root, next.project))
  return finish(next)
}
