// Loads the warehouse from an archive. Events are facts that land alike in any order and any number of
// times, so a replay needs no care for live traffic, for overlapping files or for being cut short.
import pMap from 'p-map'
import pRetry from 'p-retry'
import { backoffOptions } from '../../runtime/retry.ts'
import type { EventType } from '../../schemas/events.ts'
import { BadFile, readFile } from '../../storage/archive/file.ts'
import { type ArchiveFile, listArchive } from '../../storage/archive/names.ts'
import type { ObjectStore } from '../../storage/archive/object-store.ts'
import { type Fault, findGaps, strayFault } from '../../storage/archive/verify.ts'
import { type Validated, validateBatch } from '../../storage/log/validate.ts'
import { landOrDeadLetter } from '../../storage/warehouse/dead-letters.ts'
import type { Warehouse } from '../../storage/warehouse/warehouse.ts'

interface Replay {
  store: ObjectStore
  warehouse: Warehouse
  /** Also load the files that an earlier replay has loaded. */
  full?: boolean
  signal?: AbortSignal
  /** Hears of progress, and of failures that will be tried again. */
  onNotice?: (line: string) => void
}

/** How much of the files, and how much inflated, goes into one insert. */
const stepBytes = 16_000_000
const insertBytes = 32_000_000

/** A damaged file is left out and reported, and the others are loaded. */
export async function replayArchive({ store, warehouse, full, signal, onNotice }: Replay) {
  const { files, strays } = await listArchive(store)
  if (files.length === 0) throw new Error(`${store.location} holds no archive files`)
  const loaded = await warehouse.select<{ file: string }>('SELECT file FROM replayed_files')
  const skipped = new Set(full ? [] : loaded.map(({ file }) => file))
  const wanted = files.filter(({ key }) => !skipped.has(key))
  const faults: Fault[] = [...findGaps(files, []).faults, ...strays.map(strayFault)]
  const result = { files: 0, skipped: files.length - wanted.length, events: 0, dead_letters: 0, faults }

  let told = performance.now()

  const persist = <T>(work: () => Promise<T>) =>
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
    const pending: (Validated & { origin: string })[] = []
    let pendingBytes = 0
    const insert = async () => {
      const letters = await persist(() => landOrDeadLetter(warehouse, type, pending))
      result.dead_letters += letters
      pending.length = pendingBytes = 0
    }
    const done: { file: string }[] = []
    const contents = await pMap(step, ({ key }) => persist(() => store.get(key)), { concurrency: 8, signal })
    for (const [index, file] of step.entries()) {
      try {
        const { rows, batches } = readFile(file, contents[index])
        for await (const batch of batches()) {
          pending.push({ ...validateBatch(batch), origin: file.key })
          pendingBytes += batch.block.length
          if (pendingBytes >= insertBytes) await insert()
        }
        done.push({ file: file.key })
        result.events += rows
      } catch (error) {
        if (!(error instanceof BadFile)) throw error
        faults.push({ kind: 'damaged', where: file.key, detail: error.message })
      }
    }
    await insert()
    if (done.length > 0) await persist(() => warehouse.insert('replayed_files', done))
    result.files += done.length
    if (performance.now() - told < 5000) return
    told = performance.now()
    onNotice?.(`loaded ${result.files} of ${wanted.length} files`)
  }

  await pMap(steps(wanted), load, { concurrency: 3, signal })
  return result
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
