import pMap from 'p-map'
import { type Checkpoint, partitionName } from '../log/event-log.ts'
import { validateBatch } from '../log/validate.ts'
import { BadFile, readFile } from './file.ts'
import { type ArchiveFile, listArchive } from './names.ts'
import type { ObjectStore } from './object-store.ts'

export interface Fault {
  kind: 'damaged' | 'gap' | 'stray'
  /** A file, or a partition of one log. */
  where: string
  detail: string
}

export interface Verdict {
  files: number
  /** An event that was delivered twice counts twice. */
  rows: number
  faults: Fault[]
  notices: string[]
}

/**
 * Reads every file, and looks for missing offsets. `committed` is how far the archive consumer had come
 * before this call: without it, nothing shows that a partition's last files are gone.
 */
export async function verifyArchive(store: ObjectStore, committed: Checkpoint[], signal?: AbortSignal) {
  const { files, rejects, strays } = await listArchive(store)
  const verdict: Verdict = { files: files.length, rows: 0, ...findGaps(files, committed) }
  const check = async (file: ArchiveFile) => {
    try {
      const { rows, batches } = readFile(file, await store.get(file.key))
      for await (const batch of batches()) {
        const [rejected] = validateBatch(batch).rejects
        if (rejected) throw new BadFile(`has a bad block: ${rejected.reason}`)
      }
      verdict.rows += rows
    } catch (error) {
      if (!(error instanceof BadFile)) throw error
      verdict.faults.push({ kind: 'damaged', where: file.key, detail: error.message })
    }
  }
  await pMap(files, check, { concurrency: 4, signal })
  verdict.faults.push(...strays.map(strayFault))
  if (rejects.length > 0) {
    verdict.notices.push(`${rejects.length} corrupt records or events are kept in ${store.location}/rejected`)
  }
  return verdict
}

export const strayFault = (key: string): Fault => ({
  kind: 'stray',
  where: key,
  detail: 'is not named as the archive files of this revtap are, so it cannot be checked or replayed',
})

const seriesName = (item: ArchiveFile | Checkpoint) => `${partitionName(item)} of log ${item.logId}`

/** Files may overlap, but each log's offsets must all be there, from 0. */
export function findGaps(files: ArchiveFile[], committed: Checkpoint[]): Pick<Verdict, 'faults' | 'notices'> {
  const faults: Fault[] = []
  const notices: string[] = []
  const checkpoints = new Map(committed.map((checkpoint) => [seriesName(checkpoint), checkpoint]))
  const ranges = [
    ...files.map((file) => ({ ...file, next: file.last + 1 })),
    ...committed.map((checkpoint) => ({ ...checkpoint, first: checkpoint.offset, next: checkpoint.offset })),
  ].sort((a, b) => a.first - b.first || b.next - a.next)

  /** For each series, and for each partition whatever its log, the offset up to which ranges were seen. */
  const reached = new Map<string, number>()
  for (const range of ranges) {
    const where = seriesName(range)
    const next = reached.get(where) ?? 0
    const missing = `offsets ${next} to ${range.first - 1}`
    if (range.first > next) {
      if (next === 0 && (reached.get(partitionName(range)) ?? 0) >= range.first) {
        // As when Kafka forgot an idle group's commits, after the log was trimmed.
        notices.push(`${where} starts at offset ${range.first}: ${missing} are under an earlier log id`)
      } else {
        const lost = checkpoints.get(where)?.lost
        const cause = lost ? `; the log dropped ${lost} records before they were archived` : ''
        faults.push({ kind: 'gap', where, detail: `${missing} are in no file${cause}` })
      }
    }
    for (const name of [where, partitionName(range)]) {
      reached.set(name, Math.max(reached.get(name) ?? 0, range.next))
    }
  }
  return { faults, notices }
}
