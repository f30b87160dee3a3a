// Backfills the repositories that were adopted, that were installed while the server was down, or that a restore lost.
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { withLock } from '../../runtime/disk/lock.ts'
import { backfillRepository } from '../backfill/backfill.ts'
import { Repository } from '../git/repository.ts'
import { warningsOf } from '../git/warnings.ts'
import { Excluded, Gate } from '../exclusions/gate.ts'
import type { Opened } from '../ledger/identity.ts'
import { type Ledger, readLedger } from '../ledger/ledger.ts'
import type { Policy } from '../exclusions/policy.ts'
import { movedFrom } from '../record/locate.ts'
import type { HookFolder } from '../spool/hook-folder.ts'
import { hasFlag } from '../spool/spool.ts'

/**
 * Sends the history that a file in the spool asks for. It uses only one core, since pushes come first. `withBlobs` gives
 * a repository that lacks blobs the means to fetch them.
 */
export function sendHistory(
  folder: HookFolder,
  name: string,
  signal?: AbortSignal,
  withBlobs = (repo: Repository) => Promise.resolve(repo),
): Promise<void> {
  return withLock(join(folder.path, 'history.lock'), async () => {
    const asked = await folder.spool.requested('histories', name)
    const gate = new Gate(folder)
    if (asked) {
      await withAdmitted(gate, asked, async (source) => {
        const [collector, api] = [await folder.connection('collector'), await folder.connection('api')]
        const settings = await folder.settings()
        const lineStats = settings.lineStats || hasFlag(name, 'line-stats')
        const mode = hasFlag(name, 'repair') ? { repair: new Set<string>() } : 'missing'
        const outcome = await backfillRepository(
          { collector, api, gate, lineStats, jobs: 1, mode, signal },
          { ...source, repo: await withBlobs(source.repo) },
        )
        for (const warning of warningsOf(outcome)) folder.onWarning(`${source.path}: ${warning}`)
        if (settings.causes) await folder.spool.addCauses(source.repo.gitDir, ['repair'])
      })
    }
    await folder.spool.remove('histories', name)
  })
}

/** Runs `work` on the repository that was at `gitDir`, unless it is gone, has no hook, or is excluded. */
export async function withAdmitted(
  gate: Gate,
  gitDir: string,
  work: (source: Opened & { ledger: Ledger }, policy: Policy) => Promise<void>,
): Promise<void> {
  const path = existsSync(gitDir) ? gitDir : (await movedFrom(gate.folder, gitDir))[0]
  const ledger = path && (await readLedger(path))
  if (!ledger) return
  const source = { path, name: ledger.name, named: false, repo: await Repository.open(path), ledger }
  try {
    // The work first asks the server about the name, which must not leave either if it is excluded.
    await work(source, (await gate.admit(source.repo)).policy)
  } catch (error) {
    if (!(error instanceof Excluded)) throw error
  }
}
