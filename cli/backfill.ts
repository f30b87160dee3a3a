import { readFile } from 'node:fs/promises'
import { availableParallelism } from 'node:os'
import { buffer } from 'node:stream/consumers'
import { type Command, InvalidArgumentError, Option } from 'commander'
import type { Backfill, Outcome } from '../hooks/backfill/backfill.ts'
import type { FleetSource } from '../hooks/backfill/fleet.ts'
import type { Shard } from '../hooks/backfill/gather.ts'
import type { Exclusions } from '../hooks/git/exclusions.ts'
import type { ExtractionSettings } from '../hooks/spool/hook-folder.ts'
import { call, connect } from '../runtime/client.ts'
import { errorMessage, UsageError } from '../runtime/errors.ts'
import type { Settings } from '../runtime/settings.ts'
import { shutdownSignal } from '../runtime/shutdown.ts'
import { reportFailure } from './failures.ts'
import { defaultFolder, loadHooks } from './hook/targets.ts'
import { settingsOf, wholeNumber } from './options.ts'
import { counted, notice } from './output.ts'

interface Options {
  name?: string
  fromList?: string
  jobs?: number
  shard?: Shard
  lineStats?: boolean
  full?: boolean
  excludeRepo?: string[]
  excludeRef?: string[]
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
    .option('--line-stats', 'also count lines, in what is already stored too')
    .option('--full', 'also send what is already stored')
  for (const option of exclusionOptions()) command.addOption(option)
  command.action(async (given: string[], options: Options) => {
    const { jobs, shard, lineStats, full, excludeRepo = [], excludeRef = [] } = options
    // Other users can read a process's arguments.
    if (given.some((source) => /:\/\/.*@/.test(source))) process.title = 'revtap backfill'
    const settings = settingsOf(command)
    const { excludesRepo, gatherSources } = await loadHooks()
    const found = await gatherSources(
      await listedSources(given, options),
      shard ?? { index: 1, count: 1 },
      reportFailure,
    )
    if (shard && found.length === 0) notice('this shard has no repository')
    const asked = {
      lineStats: lineStats ?? settings.lineStats,
      excludeRepos: excludeRepo,
      excludeRefs: excludeRef,
    }
    const extraction = await withHookSettings({ ...settings, ...asked }, found)
    const sources = found.filter(({ path, name }) => {
      if (excludesRepo(extraction, name)) notice(`${path}: left out, as ${name}`)
      return !excludesRepo(extraction, name)
    })
    if (sources.length === 0) return
    await backfill(extraction, await connectBoth(settings), sources, {
      jobs,
      mode: full ? 'full' : 'missing',
    })
  })
}

const repeatable = (flags: string, description: string) =>
  new Option(flags, `${description} (repeatable)`).argParser((text, earlier: string[] = []) => [
    ...earlier,
    text,
  ])

export const exclusionOptions = () => [
  repeatable('--exclude-repo <glob>', 'leave out the repositories of this name'),
  repeatable('--exclude-ref <glob>', 'leave out these branches, tags or other refs'),
]

/** The sources that a command was given, as arguments and in a list. */
export async function listedSources(given: string[], { name, fromList }: Pick<Options, 'name' | 'fromList'>) {
  if (given.length === 0 && !fromList)
    throw new UsageError('give a repository, a folder of them, or --from-list')
  if (name !== undefined && (given.length > 1 || fromList))
    throw new UsageError('--name names one repository')
  const { parseList } = await loadHooks()
  const bytes = fromList && (await (fromList === '-' ? buffer(process.stdin) : readFile(fromList)))
  return [...given.map((source) => ({ source, name })), ...(bytes ? parseList(bytes, fromList) : [])]
}

/** Adds the settings of this machine's hooks, so that backfill does not send what a hook excludes. */
export async function withHookSettings(
  settings: Settings & Exclusions,
  sources: Pick<FleetSource, 'ledger'>[],
) {
  const hooks = await loadHooks()
  const paths = [
    defaultFolder(hooks, settings).path,
    ...sources.flatMap(({ ledger }) => ledger?.hookFolder ?? []),
  ]
  const all: ExtractionSettings[] = [settings]
  for (const path of new Set(paths))
    all.push((await new hooks.HookFolder(path).settingsFile.read()) ?? settings)
  const union = (name: 'commitRefs' | keyof Exclusions) => [...new Set(all.flatMap((one) => one[name]))]
  return {
    ...settings,
    commitRefs: union('commitRefs'),
    excludeRepos: union('excludeRepos'),
    excludeRefs: union('excludeRefs'),
    sendMailmap: all.every(({ sendMailmap }) => sendMailmap),
  }
}

export const connectBoth = async (settings: Settings) => ({
  collector: await connect(settings, 'collector'),
  api: await connect(settings, 'api'),
})

/** Shards may be counted from 0 or from 1: 0/N is N/N. */
function parseShard(text: string): Shard {
  const [index = NaN, count = NaN] = /^\d+\/\d+$/.test(text) ? text.split('/').map(Number) : []
  if (count >= 1 && index <= count) return { index, count }
  throw new InvalidArgumentError('It must be I/N, such as 2/5 for the second of five.')
}

export const defaultJobs = Math.min(availableParallelism(), 8)

export async function backfill(
  settings: Settings & Exclusions,
  { collector, api }: Pick<Backfill, 'collector' | 'api'>,
  sources: FleetSource[],
  { jobs = defaultJobs, mode = 'missing' }: Partial<Pick<Backfill, 'jobs' | 'mode'>> = {},
) {
  if (sources.length === 0) return
  const { backfillFleet, Progress } = await loadHooks()
  await call(api, 'GET', '/healthz') // fails at once if the server is down; only later outages are retried
  const progress = new Progress(sources.length, process.stderr)
  const signal = shutdownSignal()
  const onDone = ({ name }: FleetSource, outcome: Outcome, seconds: number) => {
    progress.clear()
    for (const line of [summary(outcome, seconds), ...warnings(outcome)]) notice(`${name}: ${line}`)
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

function summary({ sent, shared, uncounted, filledIn }: Outcome, seconds: number): string {
  return [
    `sent ${counted(sent, 'commit')} in ${seconds.toFixed(1)} s`,
    ...(uncounted > 0
      ? [`${uncounted.toLocaleString('en-US')} of them without line counts, as git lacks a blob`]
      : []),
    ...(shared > 0 ? [`and shares ${counted(shared, 'commit')} with other repositories`] : []),
    ...(filledIn > 0 ? [`and added edited renames to ${counted(filledIn, 'stored commit')}`] : []),
  ].join(', ')
}

const warnings = ({ renamesUnknown, warning }: Outcome) => [
  ...(renamesUnknown > 0
    ? [
        `only exact renames were found in ${counted(renamesUnknown, 'commit')}, as git lacks a blob: ` +
          'backfill from a complete clone to find the rest',
      ]
    : []),
  ...(warning ? [warning] : []),
]
