// Backfills the repositories that were adopted, or installed while the server was down.
import { join } from 'node:path'
import { withLock } from '../../runtime/lock.ts'
import { currentPath } from '../record/adopt.ts'
import { backfillRepository } from '../backfill/backfill.ts'
import { Repository } from '../git/repository.ts'
import type { HookFolder } from '../spool/hook-folder.ts'
import { readLedger } from '../ledger/ledger.ts'

/** Sends the history that a file in the spool asks for. One job, since pushes come first. */
export function sendHistory(folder: HookFolder, name: string, signal?: AbortSignal): Promise<void> {
  return withLock(join(folder.path, 'history.lock'), async () => {
    const asked = await folder.spool.read('histories', name)
    const path = asked && (await currentPath(folder, asked.toString()))
    const ledger = path && (await readLedger(path))
    if (ledger) {
      const [collector, api] = [await folder.connection('collector'), await folder.connection('api')]
      await backfillRepository(
        { collector, api, settings: await folder.settings(), jobs: 1, mode: 'missing', signal },
        { path, name: ledger.name, named: false, repo: await Repository.open(path), ledger },
      )
    }
    await folder.spool.remove('histories', name)
  })
}
