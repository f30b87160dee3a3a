// Runs beside the warehouse's consumer: looks for damage, and refills the warehouse when it lacks something.
import { errorMessage } from '../../runtime/errors.ts'
import { startJob } from '../../runtime/tasks/job.ts'
import { pause } from '../../runtime/tasks/retry.ts'
import {
  advanceOffsets,
  findShortfall,
  historyCheckMilliseconds,
  pendingRefills,
  requestRefill,
} from '../../storage/warehouse/health/completeness.ts'
import { readLosses } from '../../storage/warehouse/health/losses.ts'
import { compareParts } from '../../storage/warehouse/health/part-list.ts'
import {
  countReadErrors,
  type DamagedPart,
  emptyDerivedTables,
  isDerived,
  isScrubbed,
  noteScrub,
  removeParts,
  scrub,
  setAsideParts,
} from '../../storage/warehouse/health/scrub.ts'
import { setAsideIncomplete } from '../../storage/warehouse/landing/staged-events.ts'
import { whileUnchanged } from '../../storage/warehouse/unchanged.ts'
import type { Warehouse } from '../../storage/warehouse/warehouse.ts'
import type { LandingParts } from './land-records.ts'
import { refill, type RefillParts } from './refill.ts'

const minute = 60_000

/** A scrub reads the whole warehouse, so the wait after one is this many times as long as it took. */
const scrubRest = { routine: 500, afterError: 5 }

export interface UpkeepParts extends RefillParts, LandingParts {
  /** For a scrub, which can take minutes. */
  unlimitedWarehouse?: Warehouse
  /** Runs `work` while the model's builder is stopped, so that it publishes nothing that `work` has removed. */
  withoutBuilder?: (work: () => Promise<void>) => Promise<void>
}

/** Runs until `signal` aborts. */
export function startUpkeep(parts: UpkeepParts): void {
  const { warehouse, log, logger, signal } = parts
  const { unlimitedWarehouse = warehouse, withoutBuilder = (work) => work() } = parts
  let scrubbed = { at: -Infinity, took: 0, readErrors: 0 }
  let swept = -Infinity
  let compared = false
  const errorsSoFar = whileUnchanged(() => countReadErrors(warehouse))
  const wasScrubbed = whileUnchanged(() => isScrubbed(warehouse))

  async function mend(damaged: DamagedPart[]) {
    if (damaged.length === 0) return
    // The request is stored first, so that a crash cannot remove the part and forget its rows.
    const source = damaged.find(({ table }) => !isDerived(table))
    if (source) {
      await requestRefill(warehouse, `a part of the table ${source.table} was damaged`)
      await pause(historyCheckMilliseconds) // Until then, a question may go by an earlier check.
      job.wake()
    }
    if (damaged.some(({ table }) => isDerived(table)))
      await withoutBuilder(() => emptyDerivedTables(warehouse))
    await removeParts(warehouse, damaged)
    for (const { table, name } of damaged)
      logger.error(`removed the damaged part ${name} of the table ${table}`)
  }

  async function checkParts() {
    await mend(await setAsideParts(warehouse))
    const { gone, save } = await compareParts(warehouse)
    if (gone[0]) await requestRefill(warehouse, `a part of the table ${gone[0].table} is gone`)
    await save()
  }

  async function scrubIfDue() {
    // The table `scrubs` may itself be damaged.
    const [readErrors, sinceStart] = await Promise.all([
      errorsSoFar(warehouse),
      wasScrubbed(warehouse).catch(() => false),
    ])
    const rest =
      readErrors === scrubbed.readErrors
        ? Math.max(scrubbed.took * scrubRest.routine, 5 * minute)
        : scrubbed.took * scrubRest.afterError
    const started = performance.now()
    if (sinceStart && started < scrubbed.at + rest) return
    await mend(await scrub(unlimitedWarehouse, signal))
    if (!sinceStart || readErrors !== scrubbed.readErrors) await noteScrub(warehouse)
    scrubbed = { at: performance.now(), took: performance.now() - started, readErrors }
  }

  async function refillIfNeeded() {
    const pending = await pendingRefills(warehouse)
    if (pending.length === 0) return
    await refill(parts, pending)
    parts.wakeBuilder?.()
  }

  async function compareOffsets() {
    const committed = await log.checkpoints('warehouse')
    // The first time also notes the offsets of a warehouse that an earlier release filled.
    if (!compared || (await findShortfall(warehouse, committed)))
      await advanceOffsets(warehouse, committed, committed)
    compared = true
  }

  async function sweep() {
    if (performance.now() < swept + minute) return
    swept = performance.now()
    await setAsideIncomplete(warehouse)
    // An admin may have put back the archive files that a refill missed.
    if ((await readLosses(warehouse)).some((loss) => loss.inWarehouse && !loss.dismissed))
      await refill(parts, [])
  }

  const checks = [compareOffsets, checkParts, refillIfNeeded].map((check) => whileUnchanged(check))

  // One step that keeps failing must not hold up another, which may be its remedy.
  async function round() {
    const causes = new Set<string>()
    for (const step of [...checks, scrubIfDue, sweep])
      if (!signal.aborted) await step(warehouse).catch((error: unknown) => causes.add(errorMessage(error)))
    if (causes.size > 0) throw new Error([...causes].join('; '))
  }

  const onFailure = (cause: string) => logger.warn(`the warehouse's upkeep will try again: ${cause}`)
  const job = startJob(round, { interval: 2500, signal, onFailure })
}
