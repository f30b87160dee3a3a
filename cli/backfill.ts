import { readFile } from 'node:fs/promises'
import { availableParallelism } from 'node:os'
import { buffer } from 'node:stream/consumers'
import { type Command, InvalidArgumentError } from 'commander'
import type { Backfill, Outcome } from '../hooks/backfill/backfill.ts'
import type { FleetSource } from '../hooks/backfill/fleet.ts'
import type { Shard } from '../hooks/backfill/gather.ts'
import type { Opened } from '../hooks/identity.ts'
import { call, connect } from '../runtime/client.ts'
import { errorMessage, UsageError } from '../runtime/errors.ts'
import type { Settings } from '../runtime/settings.ts'
import { shutdownSignal } from '../runtime/shutdown.ts'
import { reportFailure } from './failures.ts'
import { settingsOf, wholeNumber } from './options.ts'
import { counted, notice } from './output.ts'

interface Options {
  name?: string
  fromList?: string
  jobs?: number
  shard?: Shard
  lineStats?: boolean
  full?: boolean
}

export function backfillCommand(program: Command): void {
  const command = program
    .command('backfill')
    .description('send whole histories; a second run sends only what is missing')
    .argument('[source...]', 'repositories, folders of them, or URLs')
    .option('--name <name>', "the repository's name")
    .option(
      '--from-list <file>',
      'also read a source and an optional name from each line of a file, or of "-"',
    )
    .option(
      '--jobs <n>',
      'how many parts of histories to read at once (default: the cores, up to 8)',
      wholeNumber(1, 256),
    )
    .option('--shard <i/n>', 'take only the i-th of n shares of the repositories', parseShard)
    .option('--line-stats', 'also count lines and find inexact renames, in what is already stored too')
    .option('--full', 'also send what is already stored')
    .action(async (given: string[], { name, fromList, jobs, shard, lineStats, full }: Options) => {
      // Other users can read a process's arguments.
      if (given.some((source) => /:\/\/.*@/.test(source))) process.title = 'revtap backfill'
      if (given.length === 0 && !fromList)
        throw new UsageError('give a repository, a folder, a URL or --from-list')
      if (name !== undefined && (given.length > 1 || fromList))
        throw new UsageError('--name names one repository')
      const settings = settingsOf(command)
      const { gatherSources, parseList } = await import('../hooks/index.ts')
      const listed = fromList
        ? parseList(await (fromList === '-' ? buffer(process.stdin) : readFile(fromList)), fromList)
        : []
      const all = [...given.map((source) => ({ source, name })), ...listed]
      const sources = await gatherSources(all, shard ?? { index: 1, count: 1 }, reportFailure)
      if (shard && sources.length === 0) notice('this shard has no repository')
      await backfill({ ...settings, lineStats: lineStats ?? settings.lineStats }, sources, {
        jobs,
        mode: full ? 'full' : 'missing',
      })
    })
}

/** Shards may be counted from 0 or from 1: 0/N is N/N. */
function parseShard(text: string): Shard {
  const [index = NaN, count = NaN] = /^\d+\/\d+$/.test(text) ? text.split('/').map(Number) : []
  if (count >= 1 && index <= count) return { index, count }
  throw new InvalidArgumentError('It must be I/N, such as 2/5 for the second of five.')
}

/** The repositories at or below these paths. Any that cannot be used are reported. */
export async function openPaths(paths: string[], name?: string): Promise<Opened[]> {
  const { findSources, openSources } = await import('../hooks/index.ts')
  return openSources(await findSources(paths, name, reportFailure), reportFailure)
}

export const defaultJobs = Math.min(availableParallelism(), 8)

export async function backfill(
  settings: Settings,
  sources: FleetSource[],
  { jobs = defaultJobs, mode = 'missing' }: Partial<Pick<Backfill, 'jobs' | 'mode'>> = {},
) {
  if (sources.length === 0) return
  const { backfillFleet, Progress } = await import('../hooks/index.ts')
  const [collector, api] = [await connect(settings, 'collector'), await connect(settings, 'api')]
  await call(api, 'GET', '/healthz') // only a server that was there is waited for
  const progress = new Progress(sources.length, process.stderr)
  const signal = shutdownSignal()
  const onDone = ({ name }: FleetSource, outcome: Outcome, seconds: number) => {
    progress.clear()
    notice(`${name}: ${summary(outcome, seconds)}`)
  }
  const fleet = {
    collector,
    api,
    settings,
    jobs,
    mode,
    signal,
    progress,
    onDone,
    cloneSeconds: settings.cloneSeconds,
  }
  const failures = await backfillFleet(fleet, sources)
    .finally(() => progress.stop())
    .catch((error: unknown) => {
      throw new Error(
        `${signal.aborted ? 'interrupted' : errorMessage(error)}\nrun the same command again to send the rest`,
      )
    })
  for (const [{ path }, cause] of failures) reportFailure(path, cause)
  if (sources.length > 1)
    notice(`finished ${sources.length - failures.size} of ${sources.length} repositories`)
}

function summary({ sent, shared, uncounted }: Outcome, seconds: number): string {
  return [
    `sent ${counted(sent, 'commit')} in ${seconds.toFixed(1)} s`,
    ...(shared > 0 ? [`and shares ${counted(shared, 'commit')} with other repositories`] : []),
    ...(uncounted > 0
      ? [`${uncounted.toLocaleString('en-US')} of them without line counts, as git lacks a blob`]
      : []),
  ].join(', ')
}
