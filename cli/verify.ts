import type { Command } from 'commander'
import type { ExtractionSettings } from '../hooks/spool/hook-folder.ts'
import type { Opened } from '../hooks/ledger/identity.ts'
import type { Difference } from '../hooks/backfill/verify.ts'
import { call, connect, type Connection } from '../runtime/client.ts'
import { errorMessage, UsageError } from '../runtime/errors.ts'
import { backfill, defaultJobs, exclusionOptions, withHookSettings } from './backfill.ts'
import { reportFailure } from './failures.ts'
import { syncFolder } from './hook/sync.ts'
import { findTargets, loadHooks } from './hook/targets.ts'
import { type Format, formatOption, settingsOf, wholeNumber } from './options.ts'
import { counted, notice, printRows } from './output.ts'

interface Options {
  name?: string
  repair?: boolean
  excludeRef?: string[]
  limit: number
  format: Format
}

export function verifyCommand(program: Command): void {
  const command = program
    .command('verify')
    .description('compare a repository with the warehouse, and name each difference')
    .argument('<repo>', 'the repository')
    .option('--name <name>', 'the name that it is stored under')
    .option('--repair', 'send what is missing, and restamp the default branch')
    .option('--limit <n>', 'the most differences to list, 0 for all', wholeNumber(0), 100)
    .addOption(exclusionOptions()[1]!)
    .addOption(formatOption())
    .action(async (path: string, options: Options) => {
      const settings = settingsOf(command)
      const hooks = await loadHooks()
      const { targets, user } = await findTargets(hooks, [{ source: path, name: options.name }], () => false)
      if (targets.length > 1) throw new UsageError(`${path} holds several repositories, and verify takes one`)
      const api = await connect(settings, 'api')
      const collector = options.repair && (await connect(settings, 'collector'))
      const ledger = targets[0] && (await hooks.readLedger(targets[0].gitDir))
      const exclusions = { excludeRepos: [], excludeRefs: options.excludeRef ?? [] }
      const extraction = await withHookSettings({ ...settings, ...exclusions }, [{ ledger }])
      hooks.become(user)
      const [source] = await hooks.openSources(targets, reportFailure)
      if (!source) return

      const check = () => compare(api, extraction, source, options.limit)
      let result = await check()
      if (collector && result.count > 0) {
        notice(`repairing ${counted(result.count, 'difference')}`)
        if (source.ledger) {
          const folder = new hooks.HookFolder(source.ledger.hookFolder)
          await syncFolder(hooks, folder, [source.repo.gitDir]).catch((error: unknown) =>
            notice(errorMessage(error)),
          )
        }
        await backfill(extraction, { collector, api }, [source], { mode: { repair: result.wrongCommits } })
        result = await check()
      }
      const { listed, count, name, compared } = result
      if (count > 0 || options.format !== 'table')
        printRows(listed, options.format, ['kind', 'subject', 'difference'])
      if (count > listed.length) notice(`listed ${listed.length} of them: --limit 0 lists all`)
      const what = `${counted(compared.refs, 'ref')}, ${counted(compared.commits, 'commit')} and ${counted(compared.changes, 'change')}`
      notice(`${name}: ${count === 0 ? 'no difference' : counted(count, 'difference')} in ${what}`)
      process.exitCode = count === 0 ? 0 : 1
    })
}

async function compare(
  api: Connection,
  settings: ExtractionSettings,
  { repo, name: asked, ledger }: Opened,
  limit: number,
) {
  const { awaitSpool, HookFolder, ApiClient, verifyRepository } = await loadHooks()
  // What is on its way is no difference yet. What is stuck then shows as one.
  if (ledger)
    await awaitSpool(new HookFolder(ledger.hookFolder), 10_000).catch((error: unknown) =>
      notice(errorMessage(error)),
    )
  await call(api, 'POST', '/v1/status/wait')
  const { stored } = await new ApiClient(api).lookUp(asked, ledger?.key)
  const name = stored?.name ?? asked
  if (stored?.hidden) throw new Error(`${name} is hidden, so no view shows it`)
  if (!stored) notice(`nothing is stored as ${JSON.stringify(name)}`)

  const found = { listed: [] as Difference[], count: 0, wrongCommits: new Set<string>() }
  const report = (difference: Difference) => {
    if (++found.count <= limit || limit === 0) found.listed.push(difference)
    if (difference.kind === 'commit' || difference.kind === 'change')
      found.wrongCommits.add(difference.subject)
  }
  const compared = await verifyRepository({
    api,
    repo: repo.without(settings.excludeRefs),
    name,
    commitRefs: settings.commitRefs,
    jobs: defaultJobs,
    report,
  })
  return { ...found, name, compared }
}
