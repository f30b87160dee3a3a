import { readFile } from 'node:fs/promises'
import { buffer } from 'node:stream/consumers'
import { type Command, InvalidArgumentError } from 'commander'
import type { Shard } from '../hooks/backfill/gather.ts'
import { UsageError } from '../runtime/errors.ts'
import { reportFailure } from './failures.ts'
import { addExclusionOptions, hookDirOption, loadHooks, report } from './hook-options.ts'
import { settingsOf, wholeNumber } from './options.ts'
import { notice } from './output.ts'

interface Options {
  name?: string
  fromList?: string
  jobs?: number
  shard?: Shard
  lineStats?: boolean
  causes?: boolean
  full?: boolean
  replace?: boolean
  separate?: boolean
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
    .option('--causes', 'also run blame to find the cause of each fix')
    .option('--full', 'also send what is already stored')
    .option('--replace', 'continue the name with a rewritten history, as a force push would')
    .option('--separate', 'send a source that only shares its history with a repository that has exclusions')
    .addOption(hookDirOption())
  addExclusionOptions(command).action(async (given: string[], options: Options) => {
    const { jobs, shard, lineStats, causes, full, replace, separate } = options
    const settings = settingsOf(command)
    const hooks = await loadHooks()
    const listed = await listedSources(given, options)
    const found = await hooks.gatherSources(listed, shard ?? { index: 1, count: 1 }, reportFailure)
    // Two histories under one name cannot be parted again, so this is never done to a folder at a stroke.
    if (replace && found.length > 1) throw new UsageError('--replace takes one repository')
    if (shard && found.length === 0) notice('this shard has no repository')

    const local = found.flatMap((source) => ('repo' in source ? source.repo : []))
    const folder = await hooks.folderInUse(settings, local, false)
    const gate = await hooks.gateForRun(settings, folder, hooks.defaultFolder(settings), options)
    const sources = await hooks.allowedSources(gate, found, given, report)
    if (sources.length === 0) return
    const connectTo = (role: 'collector' | 'api') =>
      hooks.connectWithSaved(settings, folder, role, { useHookToken: true })
    const route = { collector: await connectTo('collector'), api: await connectTo('api'), gate }
    await hooks.runBackfill(
      { ...settings, lineStats: lineStats ?? settings.lineStats },
      route,
      sources,
      report,
      {
        jobs,
        replace,
        separate,
        causes: causes ?? settings.causes,
        mode: full ? 'full' : 'missing',
      },
    )
  })
}

/** The sources that a command was given, as arguments and in a list. */
export async function listedSources(given: string[], { name, fromList }: Pick<Options, 'name' | 'fromList'>) {
  if (given.length === 0 && !fromList)
    throw new UsageError('give a repository, a folder of them, or --from-list')
  if (name !== undefined && (given.length > 1 || fromList))
    throw new UsageError('--name names one repository')
  const { parseList } = await loadHooks()
  const bytes = fromList && (await (fromList === '-' ? buffer(process.stdin) : readFile(fromList)))
  return [
    ...given.map((source) => ({ source, name })),
    ...(bytes ? parseList(bytes, fromList, notice) : []).map((line) => ({ ...line, fromList: true })),
  ]
}

/** Shards may be counted from 0 or from 1: 0/N is N/N. */
function parseShard(text: string): Shard {
  const [index = NaN, count = NaN] = /^\d+\/\d+$/.test(text) ? text.split('/').map(Number) : []
  if (count >= 1 && index <= count) return { index, count }
  throw new InvalidArgumentError('It must be I/N, such as 2/5 for the second of five.')
}
