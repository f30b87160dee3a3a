// Reads the refs, and decides whether a backfill states how the repository stands or only adds commits.
import { errorCode } from '../../runtime/errors.ts'
import type { Lookup } from '../../schemas/stored.ts'
import { readRefs } from '../git/refs.ts'
import type { Repository } from '../git/repository.ts'
import { type Branch, branchOf, nextStamp, type RefSnapshot, sameBranch } from '../git/ref-snapshot.ts'
import type { Opened } from '../ledger/identity.ts'
import { type Ledger, movesSince, withLedger, writeLedger } from '../ledger/ledger.ts'
import { type Mark, refsDigest } from '../client/mark.ts'

export interface Plan extends RefSnapshot {
  /** Absent where what is stored of the refs and default branch is current, or is another's to change. */
  statement?: {
    /** The default branch as it is stored, or null to state all of it. */
    previous: Branch | null
    /** A hooked repository's ledger, as of the stamp. */
    ledger?: Ledger
  }
}

/** What the last finished backfill stated, unless another has begun since, and may have stopped half way. */
export const lastStated = ({ stored }: Lookup, mark: Mark | undefined) =>
  stored?.listed && mark?.stated?.stamp === stored.stamp ? mark.stated : undefined

/** `force` states how it stands even where that seems to be stored. */
export async function plan(
  { repo, ledger }: Opened,
  lookup: Lookup,
  mark: Mark | undefined,
  force: boolean,
): Promise<Plan> {
  try {
    if (ledger) return await underLedger(repo, lookup, force)
  } catch (error) {
    if (!['EACCES', 'EROFS'].includes(errorCode(error) ?? '')) throw error // else a mere reader, as of a clone
  }
  const { key, stored } = lookup
  const snapshot = { repo, key, stamp: nextStamp(stored?.stamp ?? 0), refs: await readRefs(repo) }
  if (stored?.hooked) return snapshot // this is some other clone, and the hooked repository knows better

  const last = force ? undefined : lastStated(lookup, mark)
  if (last?.refs === refsDigest(snapshot.refs) && sameBranch(branchOf(repo, snapshot.refs), last.branch))
    return snapshot
  return { ...snapshot, statement: { previous: last?.branch ?? null } }
}

/** The lock orders this stamp among the worker's. It is not held while sending, so no push waits to be recorded. */
function underLedger(repo: Repository, { key, stored }: Lookup, force: boolean): Promise<Plan> {
  return withLedger(repo.gitDir, async (ledger) => {
    if (!ledger) throw new Error('its hook was removed meanwhile')
    const snapshot = {
      repo,
      key,
      stamp: nextStamp(ledger.stamp, stored?.stamp ?? 0),
      refs: await readRefs(repo),
    }
    const sameTips = sameBranch(branchOf(repo, snapshot.refs), ledger.branch)
    const current = sameTips && movesSince(ledger, repo, snapshot.refs).length === 0
    if (!force && current && stored?.listed && stored.stamp === ledger.stamp) return snapshot
    // The worker cannot know how much of this statement arrives, so it may build only on what it stamped itself.
    await writeLedger(repo.gitDir, {
      ...ledger,
      stamp: snapshot.stamp,
      branch: sameTips ? ledger.branch : null,
    })
    return { ...snapshot, statement: { previous: null, ledger } }
  })
}
