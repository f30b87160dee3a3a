// What recording a repository needs, and how a move relates to its ledger.
import type { Move } from '../git/ref-updates.ts'
import { readRefs, type Refs } from '../git/refs.ts'
import type { Repository } from '../git/repository.ts'
import type { Host } from '../hosts/host.ts'
import { type Ledger, unfinishedStamp } from '../ledger/ledger.ts'
import type { ExtractionSettings, HookFolder } from '../spool/hook-folder.ts'
import { nextStamp } from '../../runtime/stamp.ts'

export interface Recording {
  folder: HookFolder
  host: Host
  settings: ExtractionSettings
  /** As the gate admitted it. */
  repo: Repository
  ledger: Ledger
}

/** The ref that a move changed: git reports a push to a symbolic ref under the alias. */
export const targetOf = (move: Move, refs: Refs) => refs.aliases.get(move.ref) ?? move.ref

/** Whether the move starts from where the ledger has its ref. */
export const follows = ({ ledger, repo }: Recording, refs: Refs, move: Move) =>
  (ledger.refs[targetOf(move, refs)] ?? repo.zero) === move.old

/** The refs as they are now, with the stamp that was taken just before. */
export async function takeSnapshot({ repo, ledger }: Recording, pending: Move[] = []) {
  const stamp = nextStamp(ledger.stamp, await unfinishedStamp(repo.gitDir))
  return { repo, key: ledger.key, stamp, refs: await readRefs(repo, pending) }
}
export type Live = Awaited<ReturnType<typeof takeSnapshot>>
