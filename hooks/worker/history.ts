// Backfills the repositories that were adopted, that were installed while the server was down, or that a restore lost.
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { withLock } from '../../runtime/lock.ts'
import { backfillRepository } from '../backfill/backfill.ts'
import { Repository } from '../git/repository.ts'
import { warningsOf } from '../git/warnings.ts'
import { Excluded, Gate } from '../ledger/gate.ts'
import { readLedger } from '../ledger/ledger.ts'
import { movedFrom } from '../record/locate.ts'
import type { HookFolder } from '../spool/hook-folder.ts'
import { hasFlag } from '../spool/spool.ts'

/** Sends the history that a file in the spool asks for. It uses only one core, since pushes come first. */
export function sendHistory(folder: HookFolder, name: string, signal?: AbortSignal): Promise<void> {
  return withLock(join(folder.path, 'history.lock'), async () => {
    const asked = (await folder.spool.read('histories', name))?.toString()
    const path = asked && (existsSync(asked) ? asked : (await movedFrom(folder, asked))[0])
    const ledger = path && (await readLedger(path))
    if (ledger) {
      const [collector, api] = [await folder.connection('collector'), await folder.connection('api')]
      const lineStats = (await folder.settings()).lineStats || hasFlag(name, 'line-stats')
      const mode = hasFlag(name, 'repair') ? { repair: new Set<string>() } : 'missing'
      const source = { path, name: ledger.name, named: false, repo: await Repository.open(path), ledger }
      const gate = new Gate(folder)
      try {
        // Backfill first asks the server about the name, which must not leave either if it is excluded.
        await gate.admit(source.repo)
        const outcome = await backfillRepository(
          { collector, api, gate, lineStats, jobs: 1, mode, signal },
          source,
        )
        for (const warning of warningsOf(outcome)) folder.onWarning(`${path}: ${warning}`)
      } catch (error) {
        if (!(error instanceof Excluded)) throw error
      }
    }
    await folder.spool.remove('histories', name)
  })
}
