import type { Command } from 'commander'
import type { Opened } from '../hooks/identity.ts'
import type { Difference } from '../hooks/verify.ts'
import { connect } from '../runtime/client.ts'
import { errorMessage, UsageError } from '../runtime/errors.ts'
import type { Settings } from '../runtime/settings.ts'
import { backfill, defaultJobs, openPaths } from './backfill.ts'
import { sync } from './hook.ts'
import { type Format, formatOption, settingsOf, wholeNumber } from './options.ts'
import { counted, notice, printRows } from './output.ts'

export function verifyCommand(program: Command): void {
  const command = program
    .command('verify')
    .description('compare a repository with the warehouse, and name each difference')
    .argument('<repo>', 'the repository')
    .option('--name <name>', 'the name that it is stored under')
    .option('--repair', 'send what is missing, and restamp the default branch')
    .option('--limit <n>', 'the most differences to list, 0 for all', wholeNumber(0), 100)
    .addOption(formatOption())
    .action(
      async (path: string, options: { name?: string; repair?: boolean; limit: number; format: Format }) => {
        const settings = settingsOf(command)
        const [source, another] = await openPaths([path], options.name)
        if (another) throw new UsageError(`${path} holds several repositories, and verify takes one`)
        if (!source) return

        let result = await compare(settings, source, options.limit)
        if (options.repair && result.count > 0) {
          notice(`repairing ${counted(result.count, 'difference')}`)
          if (source.ledger) await sync([source]).catch((error: unknown) => notice(errorMessage(error)))
          await backfill(settings, [source], { mode: { repair: result.wrongCommits } })
          result = await compare(settings, source, options.limit)
        }
        const { listed, count, name, compared } = result
        if (count > 0 || options.format !== 'table')
          printRows(listed, options.format, ['kind', 'subject', 'difference'])
        if (count > listed.length) notice(`listed ${listed.length} of them: --limit 0 lists all`)
        const what = `${counted(compared.refs, 'ref')}, ${counted(compared.commits, 'commit')} and ${counted(compared.changes, 'change')}`
        notice(`${name}: ${count === 0 ? 'no difference' : counted(count, 'difference')} in ${what}`)
        process.exitCode = count === 0 ? 0 : 1
      },
    )
}

async function compare(settings: Settings, { repo, name: asked, ledger }: Opened, limit: number) {
  const { awaitSpool, catchUp, HookFolder, Stored, verifyRepository } = await import('../hooks/index.ts')
  const api = await connect(settings, 'api')
  // What is on its way is no difference yet. What is stuck then shows as one.
  if (ledger)
    await awaitSpool(new HookFolder(ledger.hookFolder), 10_000).catch((error: unknown) =>
      notice(errorMessage(error)),
    )
  await catchUp(api)
  const { stored } = await new Stored(api).lookUp(asked, ledger?.key)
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
    repo,
    name,
    commitRefs: settings.commitRefs,
    jobs: defaultJobs,
    report,
  })
  return { ...found, name, compared }
}
