import { type Command, Option } from 'commander'
import type { HookFolder } from '../hooks/hook-folder.ts'
import type { Opened } from '../hooks/identity.ts'
import { dataFolder } from '../runtime/data-folder.ts'
import { errorMessage } from '../runtime/errors.ts'
import { shutdownSignal } from '../runtime/shutdown.ts'
import { openPaths } from './backfill.ts'
import { reportFailure } from './failures.ts'
import { installHooks } from './hook-install.ts'
import { settingsOf, wholeNumber } from './options.ts'
import { counted, notice } from './output.ts'

/** `bundle` is the hook's single file, which `hook install` copies. */
export const hookCommand = (bundle: URL) => (program: Command) => {
  const hook = program
    .command('hook')
    .description('install and run the post-receive hook')
    .option('--hook-dir <folder>', "the hook's folder (default: hook/ in the data folder)")

  hook
    .command('install')
    .description('install the hook, then backfill the history so far')
    .argument('<repo...>', 'repositories, or folders of them')
    .option('--name <name>', "the repository's name")
    .option('--no-backfill', 'record only what is pushed from now on')
    .action(async (paths: string[], options: { name?: string; backfill: boolean }) => {
      await installHooks(settingsOf(hook), paths, { ...options, bundle })
    })

  hook
    .command('uninstall')
    .description('remove the hook, and restore the one that was there')
    .argument('<repo...>', 'repositories, or folders of them')
    .action(async (paths: string[]) => {
      const { sendAll, uninstall } = await import('../hooks/index.ts')
      const folders = new Map<string, HookFolder>()
      for (const { path, repo } of await openPaths(paths)) {
        try {
          const folder = await uninstall(repo)
          if (folder) folders.set(folder.path, folder)
          notice(`${path}: has no revtap hook now`)
        } catch (error) {
          reportFailure(path, error)
        }
      }
      for (const folder of folders.values())
        await sendAll(folder).catch((error: unknown) => notice(errorMessage(error)))
    })

  hook
    .command('sync')
    .description('send what is spooled, and whatever changed without the hook')
    .argument('<repo...>', 'repositories, or folders of them')
    .action(async (paths: string[]) => sync(await openPaths(paths)))

  hook
    .command('worker')
    .description('run the worker in the foreground, syncing on a schedule')
    .option('--sync-seconds <n>', 'the time between syncs', wholeNumber(1, 86_400), 60)
    .addOption(new Option('--until-idle').hideHelp())
    .addOption(new Option('--lock-fd <fd>').argParser(wholeNumber(3)).hideHelp())
    .action(async (options: { syncSeconds: number; untilIdle?: boolean; lockFd?: number }) => {
      const { HookFolder, serveSpool } = await import('../hooks/index.ts')
      const { createLogger } = await import('../runtime/logger.ts')
      const settings = settingsOf(hook)
      const folder = new HookFolder(dataFolder(settings).hook)
      await serveSpool({
        ...options,
        folder,
        logger: createLogger(settings.logLevel),
        signal: shutdownSignal(),
      })
    })
}

export async function sync(sources: Opened[]): Promise<void> {
  const { HookFolder, sendAll, syncRepositories } = await import('../hooks/index.ts')
  for (const { path, ledger } of sources)
    if (!ledger) reportFailure(path, 'it has no hook: run `revtap hook install`')
  for (const path of new Set(sources.flatMap(({ ledger }) => ledger?.hookFolder ?? []))) {
    const folder = new HookFolder(path)
    await folder.settings()
    const repos = sources.filter(({ ledger }) => ledger?.hookFolder === path).map(({ repo }) => repo)
    await syncRepositories(folder, repos, (repo, error) => reportFailure(repo.gitDir, error))
    await sendAll(folder)
    const dead = (await folder.spool.names('dead')).length
    if (dead > 0)
      reportFailure(path, `the spool holds ${counted(dead, 'dead letter')}: see \`revtap dead-letters list\``)
  }
}
