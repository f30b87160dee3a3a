import { availableParallelism } from 'node:os'
import type { Command } from 'commander'
import type { Backfill } from '../hooks/backfill/backfill.ts'
import type { Opened } from '../hooks/identity.ts'
import { connect, Unreachable } from '../runtime/client.ts'
import type { Settings } from '../runtime/settings.ts'
import { shutdownSignal } from '../runtime/shutdown.ts'
import { reportFailure } from './failures.ts'
import { settingsOf, wholeNumber } from './options.ts'
import { counted, notice, printable } from './output.ts'

export function backfillCommand(program: Command): void {
  const command = program
    .command('backfill')
    .description('send whole histories; a second run sends only what is missing')
    .argument('<source...>', 'repositories, or folders of them')
    .option('--name <name>', "the repository's name")
    .option(
      '--jobs <n>',
      'git processes to read with (default: one for each core, up to 8)',
      wholeNumber(1, 256),
    )
    .option('--full', 'also send what is already stored')
    .action(async (paths: string[], options: { name?: string; jobs?: number; full?: boolean }) => {
      const settings = settingsOf(command)
      await backfill(settings, await openPaths(paths, options.name), {
        jobs: options.jobs,
        mode: options.full ? 'full' : 'missing',
      })
    })
}

/** The repositories at or below these paths. Any that cannot be used are reported. */
export async function openPaths(paths: string[], name?: string): Promise<Opened[]> {
  const { findSources, openSources } = await import('../hooks/index.ts')
  return openSources(await findSources(paths, name, reportFailure), reportFailure)
}

export const defaultJobs = Math.min(availableParallelism(), 8)

export async function backfill(
  settings: Settings,
  sources: Opened[],
  { jobs = defaultJobs, mode = 'missing' }: Partial<Pick<Backfill, 'jobs' | 'mode'>> = {},
) {
  if (sources.length === 0) return
  const { backfillRepository, catchUp, Progress } = await import('../hooks/index.ts')
  const [collector, api] = [await connect(settings, 'collector'), await connect(settings, 'api')]
  await catchUp(api)
  const progress = new Progress(process.stderr, printable)
  const signal = shutdownSignal()
  for (const source of sources) {
    const started = performance.now()
    try {
      const run = { collector, api, settings, jobs, mode, progress, signal }
      const sent = await backfillRepository(run, source).finally(() => progress.end())
      notice(
        `${source.name}: sent ${counted(sent, 'commit')} in ${((performance.now() - started) / 1000).toFixed(1)} s`,
      )
    } catch (error) {
      if (signal.aborted)
        throw new Error('interrupted: run the same command again to send the rest', { cause: error })
      reportFailure(source.path, error)
      if (error instanceof Unreachable) return // the others would each wait as long
    }
  }
}
