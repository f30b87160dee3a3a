// Carries out erasures in every store. It works from their records alone and each step can be repeated, so after a
// crash it simply starts again. New events are erased on their way in, by the collector and by both consumers.
import { Sweeper } from '../../model/store/chunks.ts'
import type { TokenFile } from '../../runtime/auth/tokens.ts'
import { errorMessage } from '../../runtime/errors.ts'
import { type Job, startJob } from '../../runtime/tasks/job.ts'
import { pause } from '../../runtime/tasks/retry.ts'
import { Eraser } from '../../schemas/erasure/eraser.ts'
import { keepErasures } from '../../storage/archive/kept-erasures.ts'
import type { ObjectStore } from '../../storage/archive/object-store.ts'
import { eraseArchive } from '../../storage/erase/files.ts'
import { copyToForks, eraseKeys } from '../../storage/erase/repos.ts'
import { recordErasure } from '../../storage/erase/record.ts'
import { eraseRows } from '../../storage/erase/rows.ts'
import { flushArchive, waitForWarehouse } from '../../storage/log/catch-up.ts'
import { refillReason } from '../../storage/warehouse/health/completeness.ts'
import {
  isFinished,
  noteOutcome,
  type Outcome,
  readErasures,
  type StoredErasure,
} from '../../storage/warehouse/erasures.ts'
import { deleteOldParts } from '../../storage/warehouse/health/old-parts.ts'
import { removeParts, setAsideParts } from '../../storage/warehouse/health/scrub.ts'
import { whileUnchanged } from '../../storage/warehouse/unchanged.ts'
import type { LeaderParts } from '../clickhouse/leader.ts'
import { rebuildModels } from './model.ts'
import { startReceipts } from './receipts.ts'
import { eraseTokens } from './tokens.ts'

export interface ErasureParts extends LeaderParts {
  store: ObjectStore
  tokens: Pick<TokenFile, 'eraseLabels' | 'eraseScopes'>
  wakeBuilder: () => void
  /** Called once the warehouse's rows and models are erased, for what keeps a copy of some or waits for that. */
  onErased?: (eraser: Eraser) => Promise<void>
}

/** By then every collector knows of the erasure, and questions that read an old model are mostly over. */
const settleMilliseconds = 1500
const consumerPatience = 5 * 60_000

const interval = 5000
/** An erasure that waits for a refill looks this often whether that is over. */
const refillInterval = 500

/** Runs until `signal` aborts. Wake it when settings have landed, since an erasure is one. */
export function startErasures(parts: ErasureParts): Job {
  const { warehouse, logger, signal } = parts
  let [failures, retryAt] = [0, 0]
  const readAll = whileUnchanged(() => readErasures(warehouse, signal, { withReturned: true }))

  async function round() {
    const all = parts.isLeader() ? await readAll(warehouse) : []
    const open = all.filter(
      (stored) => !isFinished(stored) || (stored.outcome?.log?.due ?? Infinity) < Date.now(),
    )
    if (!open.some(({ outcome }) => !outcome || performance.now() >= retryAt)) return interval
    if (await refillReason(warehouse)) return refillInterval
    // A record that a hook returned takes effect only now. During a refill it would have dropped what forks still need.
    for (const { erasure, asked } of open.filter(({ isReturned }) => isReturned))
      await recordErasure(warehouse, parts.log, erasure, asked, signal)
    const outcome = await parts.oneAtATime(() =>
      carryOut(parts, new Eraser(all.map(({ erasure }) => erasure)), open),
    )
    signal.throwIfAborted()
    await noteOutcome(warehouse, open, outcome)
    for (const place of outcome.remains) logger.error(`an erased value may remain in ${place}`)
    failures = outcome.remains.length > 0 ? failures + 1 : 0
    retryAt = performance.now() + Math.min(2 ** failures, 3600) * 1000
    return interval
  }

  const onFailure = (cause: string) => logger.debug(`erasures wait for the warehouse: ${cause}`)
  return startJob(round, { interval, signal, onFailure })
}

/** A store that refuses does not keep the others from being erased. */
async function carryOut(
  { warehouse, store, log, tokens, signal, wakeBuilder, onErased }: ErasureParts,
  eraser: Eraser,
  open: StoredErasure[],
): Promise<Outcome> {
  const outcome: Outcome = { remains: [], notices: [] }
  const step = async (place: string, work: () => Promise<void>) => {
    signal.throwIfAborted()
    try {
      await work()
      return true
    } catch (error) {
      outcome.remains.push(`${place}: ${eraser.text(errorMessage(error)).slice(0, 500)}`)
      return false
    }
  }
  const patience = () => AbortSignal.any([signal, AbortSignal.timeout(consumerPatience)])
  const drain = async () =>
    void (await Promise.all([waitForWarehouse(log, patience()), flushArchive(log, patience())]))
  const sweeper = new Sweeper(warehouse)

  await step('the archive, as the erasure could not be recorded there', () =>
    keepErasures(store, eraser.erasures),
  )
  // Nothing may be deleted until the forks' copies are safe in the log, and in the warehouse.
  const areForksSafe = await step('every store', async () => {
    await waitForWarehouse(log, patience())
    await copyToForks(warehouse, log, eraser)
    await waitForWarehouse(log, patience())
  })
  if (!areForksSafe) return outcome

  await step('the warehouse', async () => {
    await eraseKeys(warehouse, eraser)
    await eraseRows(warehouse, eraser)
    await rebuildModels(warehouse, eraser, signal, wakeBuilder)
    await onErased?.(eraser)
    await sweeper.sweep('all')
  })
  outcome.notices.push(...(await eraseTokens(tokens, eraser)))
  const settled = pause(settleMilliseconds, signal)
  await step('the archive', async () => {
    await flushArchive(log, patience())
    const receipts = startReceipts(
      warehouse,
      store,
      open.map(({ erasure }) => erasure),
    )
    const { rewritten, remains } = await eraseArchive(store, eraser, signal, receipts.note).finally(
      async () => (outcome.receipts = await receipts.finish()),
    )
    outcome.notices.push(`archive files rewritten: ${rewritten}`)
    outcome.remains.push(
      ...remains.slice(0, 20).map(({ key, cause }) => `the archive file ${key}: ${cause}`),
      ...(remains.length > 20 ? [`${remains.length - 20} more archive files`] : []),
    )
  })
  await settled
  await step('the log', async () => {
    const holds = (bytes: Buffer) => eraser.findEncoded(bytes).some(({ kind }) => kind === 'text')
    const since = Math.max(...open.map(({ outcome }) => outcome?.log?.since ?? Infinity))
    const { notices, ...purged } = await log.purge({
      drain,
      holds,
      since: since < Infinity ? since : undefined,
    })
    outcome.notices.push(...notices)
    outcome.log = purged
  })
  await step("the warehouse's old parts", async () => {
    await sweeper.sweep('all')
    await removeParts(warehouse, await setAsideParts(warehouse, signal, ''))
    await deleteOldParts(warehouse, signal)
  })
  return outcome
}
