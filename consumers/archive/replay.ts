// Loads the warehouse from an archive. Landing an event twice changes nothing, so a replay can run beside
// live traffic, can read files that overlap, and can be interrupted.
import pMap from 'p-map'
import pRetry from 'p-retry'
import { backoffOptions } from '../../runtime/tasks/retry.ts'
import { type EventType, hasDecidingTime } from '../../schemas/events.ts'
import { unlessCold } from '../../storage/archive/cold.ts'
import { readKeptErasures } from '../../storage/archive/kept-erasures.ts'
import { BadFile, readFile } from '../../storage/archive/file.ts'
import { type ArchiveFile, startOfHour } from '../../storage/archive/names.ts'
import type { ObjectStore } from '../../storage/archive/object-store.ts'
import { coldFault, findMissing } from '../../storage/archive/verify.ts'
import type { Checkpoint } from '../../storage/log/event-log.ts'
import { seriesName } from '../../storage/log/sealed.ts'
import { eraseValidated, type Validated, validateBatch } from '../../storage/log/validate.ts'
import { landOrDeadLetter } from '../../storage/warehouse/landing/dead-letters.ts'
import { addErasures, readEraser } from '../../storage/warehouse/erasures.ts'
import { sql } from '../../storage/warehouse/sql.ts'
import { clampTimes, type ReplayedTimes } from '../../storage/warehouse/landing/clamps.ts'
import type { Warehouse } from '../../storage/warehouse/warehouse.ts'

interface Replay {
  store: ObjectStore
  warehouse: Warehouse
  /** Also load the files that an earlier replay has loaded. */
  full?: boolean
  /** How far the archive's consumer has come, if this is its archive. */
  committed?: Checkpoint[]
  times?: ReplayedTimes
  signal?: AbortSignal
  /** Is called with progress, and with each failure that will be retried. */
  onNotice?: (line: string) => void
}

/** How many bytes of files are read at once, and how many inflated bytes go into one insert. */
const stepBytes = 16_000_000
const insertBytes = 32_000_000

/** Like `loadArchive`, but an archive with no files is taken for a mistake. */
export async function replayArchive(replay: Replay) {
  const result = await loadArchive(replay)
  if (result.files + result.skipped + result.faults.length > 0) return result
  throw new Error(`${replay.store.location} holds no archive files`)
}

/** A damaged or cold file is left out and reported, and the others are loaded. */
export async function loadArchive(replay: Replay) {
  const { store, warehouse, full, committed = [], times = new Map(), signal, onNotice }: Replay = replay
  await addErasures(warehouse, await readKeptErasures(store))
  const { files, faults } = await findMissing(store, committed)
  const loaded = await warehouse.select<{ file: string }>(sql`SELECT file FROM replayed_files`)
  const skipped = new Set(full ? [] : loaded.map(({ file }) => file))
  const wanted = inLogOrder(files.filter(({ key }) => !skipped.has(key)))
  const result = { files: 0, skipped: files.length - wanted.length, events: 0, dead_letters: 0, faults }

  let lastProgressAt = performance.now()

  const withRetries = <T>(work: () => Promise<T>) =>
    pRetry(work, {
      ...backoffOptions,
      retries: 8,
      signal,
      onFailedAttempt({ error, retriesLeft }) {
        if (retriesLeft > 0 && !signal?.aborted) onNotice?.(`will try again: ${error.message}`)
      },
    })

  async function load(step: ArchiveFile[]): Promise<void> {
    const { type } = step[0]!
    const pending: (Validated & { origin: string; order: number })[] = []
    const orderOf = inTurn()
    let pendingBytes = 0
    const insert = async () => {
      pending.sort((a, b) => a.order - b.order)
      const { letters } = await withRetries(async () => {
        const eraser = await readEraser(warehouse)
        const erased = pending.flatMap((record) => eraseValidated(eraser, record))
        return landOrDeadLetter(warehouse, await clampTimes(warehouse, type, erased, times), 'replayed')
      })
      result.dead_letters += letters
      pending.length = pendingBytes = 0
    }
    const done: { file: string }[] = []
    const contents = await pMap(step, ({ key }) => withRetries(() => unlessCold(store.get(key))), {
      concurrency: 8,
      signal,
    })
    for (const [index, file] of step.entries()) {
      const bytes = contents[index]
      if (bytes === 'cold') {
        faults.push(coldFault(file.key, type))
        continue
      }
      try {
        const { rows, batches } = readFile(file, bytes)
        for await (const batch of batches()) {
          pending.push({
            ...validateBatch(batch),
            origin: file.key,
            order: orderOf(file, batch.received),
          })
          pendingBytes += batch.block.length
          if (pendingBytes >= insertBytes) await insert()
        }
        done.push({ file: file.key })
        result.events += rows
      } catch (error) {
        if (!(error instanceof BadFile)) throw error
        faults.push({ kind: 'damaged', type, where: file.key, detail: error.message })
      }
    }
    await insert()
    if (done.length > 0) await withRetries(() => warehouse.insert('replayed_files', done))
    result.files += done.length
    if (performance.now() - lastProgressAt < 5000) return
    lastProgressAt = performance.now()
    onNotice?.(`loaded ${result.files} of ${wanted.length} files`)
  }

  // Bounds on times depend on order, so the types that have them go one step at a time.
  const all = steps(wanted)
  const isOrdered = ([first]: ArchiveFile[]) => hasDecidingTime(first!.type)
  await pMap(all.filter(isOrdered), load, { concurrency: 1, signal })
  await pMap(
    all.filter((step) => !isOrdered(step)),
    load,
    { concurrency: 3, signal },
  )
  return result
}

/**
 * Gives a function that turns each series' times, in the order of their offsets, into keys that sort all series as one.
 * A key never falls. Where a clock was set back, it rises by as much, to pass what other partitions got until then.
 */
function inTurn(): (file: ArchiveFile, time: number) => number {
  const reached = new Map<string, { latest: number; key: number }>()
  return (file, time) => {
    const before = reached.get(seriesName(file)) ?? { latest: 0, key: 0 }
    const latest = Math.max(before.latest, time)
    const key = Math.max(before.key, latest + (latest - time))
    reached.set(seriesName(file), { latest, key })
    return key
  }
}

/** By type, and then in the order in which the collector received their events. */
function inLogOrder(files: ArchiveFile[]): ArchiveFile[] {
  const orderOf = inTurn()
  return files
    .toSorted((a, b) => a.first - b.first)
    .map((file) => ({ ...file, order: orderOf(file, startOfHour(file.hour)) }))
    .sort((a, b) => a.type.localeCompare(b.type) || a.order - b.order)
}

/** Groups files of one type, since most hours are small and each insert has a fixed cost. */
function steps(files: ArchiveFile[]): ArchiveFile[][] {
  const all: { type: EventType; files: ArchiveFile[]; bytes: number }[] = []
  for (const file of files) {
    let step = all.at(-1)
    if (step?.type !== file.type || step.bytes >= stepBytes) {
      all.push((step = { type: file.type, files: [], bytes: 0 }))
    }
    step.files.push(file)
    step.bytes += file.bytes
  }
  return all.map((step) => step.files)
}
