// Keeps recent the settings that the collector goes by while the warehouse is down: the erasures and the names.
import { startJob } from '../runtime/tasks/job.ts'
import { FolderStore } from '../storage/archive/folder-store.ts'
import { keepErasures, readKeptErasures } from '../storage/archive/kept-erasures.ts'
import { readErasures } from '../storage/warehouse/erasures.ts'
import { whileUnchanged } from '../storage/warehouse/unchanged.ts'
import type { CollectorParts } from './routes.ts'

/** Returns once it has the erasures of the data folder's copy, and goes on until `signal` aborts. */
export async function followSettings(
  { warehouse, erasures, scope }: Pick<CollectorParts, 'warehouse' | 'erasures' | 'scope'>,
  dataDir: string,
  signal: AbortSignal,
): Promise<void> {
  const copy = new FolderStore(dataDir)
  erasures.add(await readKeptErasures(copy))
  const readStored = whileUnchanged(() => readErasures(warehouse, AbortSignal.timeout(5000)))
  const refreshNames = whileUnchanged(() => scope.refresh())
  let round = 0
  async function refresh() {
    // A request that needs the names reads them itself, so here they need only be fairly recent.
    if (round++ % 10 === 0) refreshNames(warehouse).catch(() => {})
    const stored = await readStored(warehouse)
    await keepErasures(copy, erasures.add(stored.map(({ erasure }) => erasure)))
  }
  startJob(refresh, { interval: 1000, signal })
}
