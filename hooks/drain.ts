// Records a repository's spooled entries in the order in which its refs really moved.
import { randomBytes } from 'node:crypto'
import { pause } from '../runtime/retry.ts'
import { suffixedKey } from '../schemas/repo-key.ts'
import { folderName } from './sources.ts'
import { readRefs } from './git/refs.ts'
import { NotARepository, Repository } from './git/repository.ts'
import type { HookFolder } from './hook-folder.ts'
import { type Ledger, withLedger } from './ledger.ts'
import { follows, readLive, recordEntry, type Recording, recordStart, targetOf } from './record.ts'
import type { Entry } from './spool.ts'

/** Refs move before the hook runs. This is how long a move may stay unexplained before it counts as hookless. */
export const graceMilliseconds = 3000

/** Returns once the entries that were waiting for this repository are recorded. */
export async function drainRepository(folder: HookFolder, path: string): Promise<void> {
  const waiting = async () => (await folder.spool.entries()).filter((entry) => entry.gitDir === path)
  const due = new Set((await waiting()).map((entry) => entry.name))
  if (due.size === 0) return
  const settings = await folder.settings()

  for (let done = false; !done;) {
    let repo: Repository
    try {
      repo = await Repository.open(path) // each time, as a shallow boundary can move
    } catch (error) {
      if (!(error instanceof NotARepository)) throw error
      for (const name of due) await folder.spool.setFileAside('pushes', name, error.message)
      return
    }
    done = await withLedger(repo.gitDir, async (ledger) => {
      const entries = await waiting()
      if (!entries.some((entry) => due.has(entry.name))) return true
      if (!ledger) await adopt({ folder, settings, repo }, waiting)
      else due.delete(await step({ folder, settings, repo, ledger }, entries))
      return due.size === 0
    })
  }
}

/** Takes the next step, and returns the name of the entry that it finished, if any. */
async function step(recording: Recording, entries: Entry[]): Promise<string> {
  const { folder, repo, ledger } = recording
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
    if (earlier) {
      next = earlier
    } else if (Math.abs(Date.now() - next.time) < graceMilliseconds) {
      await pause(100)
      return ''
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
  await recordEntry(recording, live, next)
  return finish(next)
}

/** A key that is new for certain, for when the server cannot be asked. */
export const freshKey = (name: string) => suffixedKey(name, randomBytes(6).toString('hex'))

export function newLedger(
  repo: Repository,
  fields: Pick<Ledger, 'key' | 'name' | 'started' | 'refs'>,
): Ledger {
  return { ...fields, gitDir: repo.gitDir, hookFolder: '', stamp: 0, branch: null }
}

/** Starts a ledger for a repository that has the launcher and no ledger of its own, such as a copy. */
async function adopt(recording: Omit<Recording, 'ledger'>, waiting: () => Promise<Entry[]>): Promise<void> {
  const { repo } = recording
  const now = await readRefs(repo)
  // It starts from where the refs stood before the first spooled push.
  const refs = Object.fromEntries(now.revs)
  const entries = await waiting()
  for (const move of entries.flatMap((entry) => entry.moves).reverse()) {
    if (move.old === repo.zero) delete refs[targetOf(move, now)]
    else refs[targetOf(move, now)] = move.old
  }
  const name = folderName(repo.gitDir)
  const ledger = newLedger(repo, { key: freshKey(name), name, started: entries[0]!.time - 1, refs })
  await recordStart({ ...recording, ledger }, await readLive({ ...recording, ledger }))
}
