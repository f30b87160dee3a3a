// Reads the refs, and decides whether a backfill also sends them, or only commits.
import { errorCode } from '../../runtime/errors.ts'
import { nextStamp } from '../../runtime/stamp.ts'
import type { Lookup, StoredRepo } from '../../schemas/stored.ts'
import { extractorVersion } from '../git/extractor.ts'
import { readRefs } from '../git/refs.ts'
import type { Repository } from '../git/repository.ts'
import { branchOf, type RefSnapshot, sameBranch } from '../git/ref-snapshot.ts'
import type { Opened } from '../ledger/identity.ts'
import { type Ledger, movesSince, readLedger, withLedger, writeLedger } from '../ledger/ledger.ts'
import { type Mark, refsDigest } from '../client/mark.ts'

export interface Plan extends RefSnapshot {
  /** Absent if the stored refs are current, or if only the hooked repository may change them. */
  refState?: {
    /** A hooked repository's ledger, as of the stamp. */
    ledger?: Ledger
  }
}

/** Whether the stored refs are still those that the mark's backfill sent. */
export const hasRefsOf = ({ stored }: Lookup, mark: Mark | undefined) =>
  Boolean(stored?.listed && mark?.stated?.stamp === stored.stamp)

type Mode = 'missing' | 'full' | 'repair'

/** Any mode but `missing` is given no mark, and sends the refs even if they seem to be stored. */
export async function plan(
  { repo, ledger }: Opened,
  lookup: Lookup,
  mark: Mark | undefined,
  mode: Mode,
): Promise<Plan> {
  try {
    if (ledger) return await planWithLedger(repo, lookup, mode)
  } catch (error) {
    if (!['EACCES', 'EROFS'].includes(errorCode(error) ?? '')) throw error
    // A user who may not write the ledger reads the repository like any other clone.
  }
  const { key, stored } = lookup
  const snapshot = { repo, key, stamp: nextStamp(stored?.stamp ?? 0), refs: await readRefs(repo) }
  if (stored?.hooked || stored?.followed) return snapshot // this is another clone, whose refs may lag behind

  const isCurrent = hasRefsOf(lookup, mark) && mark?.refs === refsDigest(snapshot.refs)
  return isCurrent ? snapshot : { ...snapshot, refState: {} }
}

/** The ledger's lock orders a new stamp with the worker's stamps. It is released before sending, so no push waits. */
async function planWithLedger(repo: Repository, { key, stored }: Lookup, mode: Mode): Promise<Plan> {
  async function compareWith(ledger: Ledger) {
    const snapshot = {
      repo,
      key,
      stamp: nextStamp(ledger.stamp, stored?.stamp ?? 0),
      refs: await readRefs(repo),
    }
    const sameTips = sameBranch(branchOf(snapshot.refs), ledger.branch)
    return { snapshot, sameTips, current: sameTips && movesSince(ledger, repo, snapshot.refs).length === 0 }
  }
  // Where the server has the refs as they stand, no stamp is sent, and the ledger is left alone.
  const last = mode === 'missing' ? await readLedger(repo.gitDir) : undefined
  if (last?.extractor === extractorVersion && stored?.listed && stored.stamp === last.stamp) {
    const { snapshot, current } = await compareWith(last)
    if (current) return snapshot
  }
  return withLedger(repo.gitDir, async (saved) => {
    if (!saved) throw new Error('its hook was removed meanwhile')
    const ledger = mode === 'repair' && stored ? withoutFutureTimes(saved, stored) : saved
    const { snapshot, sameTips } = await compareWith(ledger)
    // The worker cannot know whether this backfill finishes. If the branch has moved, the ledger forgets it, so that
    // the next sync sends it again.
    await writeLedger(repo.gitDir, {
      ...ledger,
      stamp: snapshot.stamp,
      branch: sameTips ? ledger.branch : null,
    })
    return { ...snapshot, refState: { ledger } }
  })
}

/**
 * A ledger's times only rise, so they stay ahead once a wrong clock has put them there. The server has clamped its
 * copies to when it received them, so a repair takes the server's.
 */
const withoutFutureTimes = (ledger: Ledger, stored: StoredRepo): Ledger => ({
  ...ledger,
  ...(ledger.stamp > Date.now() && { stamp: stored.stamp }),
  ...(ledger.named > Date.now() && { name: stored.name, named: Date.now() }),
})
