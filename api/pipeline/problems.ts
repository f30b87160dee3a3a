// What keeps `status` from being green: events that are lost, or that cannot be queried yet.
import { errorMessage, HttpError } from '../../runtime/errors.ts'
import { isStoreGone, type ObjectStore } from '../../storage/archive/object-store.ts'
import type { Fault } from '../../storage/archive/verify.ts'
import { type EventLog, noLeader, partitionNames } from '../../storage/log/event-log.ts'
import { type Loss, lossBatches, lossId, resendRemedy } from '../../storage/log/loss.ts'
import { readFollowHealth } from '../../storage/warehouse/follows.ts'
import { findShortfall, refillReason } from '../../storage/warehouse/health/completeness.ts'
import { readLosses } from '../../storage/warehouse/health/losses.ts'
import { hasUncheckedDamage, isScrubbed, suggestsDamage } from '../../storage/warehouse/health/scrub.ts'
import { countWaiting } from '../../storage/warehouse/landing/staged-events.ts'
import type { Warehouse } from '../../storage/warehouse/warehouse.ts'
import { type ArchiveLosses, sparingly, watchArchive } from './archive-losses.ts'
import type { Problem } from './stages.ts'
import { staleProblems } from './stale-follows.ts'

/** How long `status` waits for the warehouse. */
const patienceMilliseconds = 5000

interface Found {
  problems: Problem[]
  notices: string[]
  /** How many of the log's partitions are in each state. Unknown while the log cannot be used. */
  partitions?: { leaderless: number; untrimmed: number }
}

/** A role that may lack the archive's settings gives no `store`. */
export function createProblemFinder(
  log: EventLog,
  warehouse: Warehouse,
  store?: ObjectStore,
  { forMetrics = false } = {},
) {
  const listArchive = store ? watchArchive(log, store) : async (): Promise<ArchiveLosses> => ({ losses: [] })
  const archiveLosses = forMetrics ? sparingly(listArchive) : listArchive
  let listeningSince = Date.now()

  async function openLosses(signal?: AbortSignal) {
    const [archive, stored] = await Promise.all([archiveLosses(), readLosses(warehouse, signal)])
    const dismissed = new Set(stored.filter((loss) => loss.dismissed).map(({ id }) => id))
    const all = new Map([...archive.losses, ...stored].map((loss) => [loss.id, loss]))
    return { losses: [...all.values()].filter(({ id }) => !dismissed.has(id)), archiveError: archive.error }
  }

  async function inStores(signal: AbortSignal) {
    // In this order: a scrub ends by asking for a refill, and a refill by storing what it could not load.
    const [scrubbed, isDamaged, waiting, follows] = await Promise.all([
      isScrubbed(warehouse, signal),
      hasUncheckedDamage(warehouse, signal),
      countWaiting(warehouse, signal),
      forMetrics ? [] : readFollowHealth((query) => warehouse.select(query, { signal })),
    ])
    const reason =
      (await whyIncomplete(log, warehouse, signal)) ?? (isDamaged && 'a read has met a damaged part')
    if (reason) listeningSince = Date.now()
    const { losses, archiveError } = await openLosses(signal)
    const problems: Problem[] = losses.map(({ id, detail, remedy }) => ({
      id,
      state: 'lost',
      detail,
      remedy,
    }))
    const add = (state: Problem['state'], detail: string, remedy: string) =>
      problems.push({ id: null, state, detail, remedy })
    const notices: string[] = []
    // An archive that is down loses nothing.
    if (isStoreGone(archiveError))
      add(
        'failing',
        errorMessage(archiveError),
        'check REVTAP_ARCHIVE_URL, or make the bucket again and put its files back',
      )
    else if (archiveError)
      notices.push(`the archive was not checked for missing files just now: ${errorMessage(archiveError)}`)
    if (reason)
      add(
        'refilling',
        `history is missing from the warehouse, as ${reason}`,
        'the `warehouse` role refills it from the archive and the log',
      )
    if (!scrubbed)
      add(
        'pending',
        'the warehouse has not been checked for damage since it started',
        'the `warehouse` role does that',
      )
    if (waiting.events > 0)
      add(
        'pending',
        `${waiting.events} events wait for more of their parts`,
        'those that get none for 10 minutes become dead letters',
      )
    problems.push(...follows.flatMap((follow) => staleProblems(follow, listeningSince)))
    return { problems, notices }
  }

  return {
    async find(): Promise<Found> {
      const [ofLog, found] = await Promise.all([
        inLog(log),
        inStores(AbortSignal.timeout(patienceMilliseconds)).catch((error: unknown) => {
          // A warehouse that is down loses nothing. One that answers and cannot read its own tables may have.
          const state = suggestsDamage(error) ? 'failing' : 'pending'
          return { problems: [cannotCheck('the warehouse', state, error)], notices: [] }
        }),
      ])
      return {
        ...ofLog,
        problems: [...ofLog.problems, ...found.problems],
        notices: [...ofLog.notices, ...found.notices],
      }
    },

    /** Keeps the damaged files that a verify has found, since the listing that `find` goes by cannot show them. */
    async noteDamagedFiles(faults: Fault[]): Promise<void> {
      const losses = faults
        .filter(({ kind, type }) => kind === 'damaged' && type)
        .map(({ type, where, detail }) => ({
          id: lossId(where, detail),
          detail: `the archive file ${where} ${detail}`,
          remedy: `if there is a good copy, put it there and dismiss this; otherwise ${resendRemedy(type)}`,
        }))
      if (losses.length > 0) await log.append(lossBatches(losses))
    },

    /** Accepts losses for good. The dismissal counts once it has landed. */
    async dismiss(ids: string[] | 'all'): Promise<Loss[]> {
      const { losses } = await openLosses()
      const unknown = ids === 'all' ? undefined : ids.find((id) => !losses.some((loss) => loss.id === id))
      if (unknown !== undefined)
        throw new HttpError(404, `no open loss has the id ${unknown}: see \`revtap status\``)
      const chosen = losses.filter(({ id }) => ids === 'all' || ids.includes(id))
      if (chosen.length > 0) await log.append(lossBatches(chosen, true))
      return chosen
    },
  }
}

async function inLog(log: EventLog): Promise<Found> {
  const found: Found = { problems: [], notices: [] }
  try {
    // The first try may fail on a connection that has gone stale.
    await log.check().catch(() => log.check())
    const [{ leaderless }, untrimmed = []] = await Promise.all([log.survey(), log.untrimmed?.()])
    found.partitions = { leaderless: leaderless.length, untrimmed: untrimmed.length }
    if (leaderless.length > 0) {
      found.problems.push({
        id: null,
        state: 'failing',
        detail: `${noLeader(leaderless)}, so the events that wait there are not counted or stored`,
        remedy: 'start the brokers that hold those partitions',
      })
    }
    // This makes no answer wrong, so it does not fail `status`.
    if (untrimmed.length > 0) {
      found.notices.push(
        `trimming fails, so the log keeps growing in ${partitionNames(untrimmed)}: the \`warehouse\` role trims, and its log or \`revtap doctor\` gives the cause`,
      )
    }
  } catch (error) {
    found.problems.push(cannotCheck('the log', 'failing', error))
  }
  return found
}

const cannotCheck = (store: string, state: Problem['state'], error: unknown): Problem => ({
  id: null,
  state,
  detail: `${store} cannot be used (${errorMessage(error).slice(0, 300)})`,
  remedy: 'if this lasts, see that it runs, and restart `revtap serve`',
})

/** Why the warehouse needs a refill, or undefined if it has all that its consumer has committed. */
export async function whyIncomplete(log: EventLog, warehouse: Warehouse, signal?: AbortSignal) {
  // In this order, since the offsets move on only after the refill was asked for.
  const shortfall = await findShortfall(warehouse, await log.checkpoints('warehouse'), signal)
  return (await refillReason(warehouse, signal)) ?? shortfall
}
