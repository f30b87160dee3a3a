// Decides whether a backfill states how the repository stands (its refs and default branch), or only adds commits.
import { errorCode } from '../../runtime/errors.ts'
import { eventId } from '../../schemas/ids.ts'
import type { Lookup } from '../../schemas/stored.ts'
import { readRefs, type Refs } from '../git/refs.ts'
import { type Branch, branchOf, nextStamp, type Reading, sameBranch } from '../git/standing.ts'
import type { Opened } from '../identity.ts'
import { type Ledger, withLedger, writeLedger } from '../ledger.ts'
import { movesSince } from '../sync.ts'
import type { Mark } from './mark.ts'

export interface Statement extends Reading {
  /** The default branch as it is stored, or null to state all of it. */
  previous: Branch | null
  /** A hooked repository's ledger, as of the stamp. */
  ledger?: Ledger
}

export const refsDigest = ({ revs, aliases }: Refs) => eventId([...revs].join(), [...aliases].join())

/** Gives undefined where what is stored is current, or is another's to change. `force` states it regardless. */
export async function planStatement(source: Opened, lookup: Lookup, mark: Mark | undefined, force: boolean) {
  try {
    if (source.ledger) return await underLedger(source, lookup, force)
  } catch (error) {
    if (!['EACCES', 'EROFS'].includes(errorCode(error) ?? '')) throw error // else a mere reader, as with a clone
  }
  const { repo } = source
  const { key, stored } = lookup
  if (stored?.hooked) return undefined // this is some other clone, and the hooked repository knows better

  const stamp = nextStamp(stored?.stamp ?? 0)
  const refs = await readRefs(repo)
  // A later stamp than the mark's means that another backfill began, and may have stopped half way.
  const last = !force && stored?.listed && mark?.stated?.stamp === stored.stamp ? mark.stated : undefined
  if (last?.refsDigest === refsDigest(refs) && sameBranch(branchOf(repo, refs), last.branch)) return undefined
  // The stamps' walk also lists the commits to send, so it may stop only at tips that the mark vouches for.
  const vouched = new Set(mark?.tips)
  const previous = last?.branch.tips.every((tip) => vouched.has(tip)) ? last.branch : null
  return { repo, key, stamp, refs, previous } as Statement
}

/** The lock orders this stamp among the worker's. It is not held while sending, so no push waits to be recorded. */
function underLedger({ repo }: Opened, { key, stored }: Lookup, force: boolean) {
  return withLedger(repo.gitDir, async (ledger): Promise<Statement | undefined> => {
    if (!ledger) throw new Error('its hook was removed meanwhile')
    const stamp = nextStamp(ledger.stamp, stored?.stamp ?? 0)
    const refs = await readRefs(repo)
    const sameTips = sameBranch(branchOf(repo, refs), ledger.branch)
    const current = sameTips && movesSince(ledger, refs.revs, repo.zero).length === 0
    if (!force && current && stored?.listed && stored.stamp === ledger.stamp) return undefined
    // The worker cannot know how much of this statement arrives, so it may build only on what it stamped itself.
    await writeLedger(repo.gitDir, { ...ledger, stamp, branch: sameTips ? ledger.branch : null })
    return { repo, key, stamp, refs, previous: null, ledger }
  })
}
