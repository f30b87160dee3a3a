// Makes a host run the launcher in repositories that do not exist yet.
import { existsSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { UsageError } from '../../runtime/errors.ts'
import { gitLines } from '../git/run.ts'
import { HookFolder } from '../spool/hook-folder.ts'
import type { Root } from '../hosts/roots.ts'
import { quoted } from '../hosts/script.ts'
import { planConfigEdit } from '../hosts/git-config.ts'
import { centralDropInOf, giteaDropIn } from '../hosts/gitea.ts'
import { hosts } from '../hosts/hosts.ts'
import { type Edit, planInstall, type Slot } from '../hosts/launcher.ts'

export interface NewRepoOptions {
  /** Use git's config hooks. */
  serverWide?: boolean
  gitConfig?: string
  /** GitLab's `custom_hooks_dir`, or a `core.hooksPath` that all repositories share. */
  hooksPath?: string
}

/** What install sets up for a root. It is saved, so that uninstall can undo it. */
export type NewRepoSetup = Pick<Root, 'serverWide' | 'launcher' | 'gitConfig'> & { edits: Edit[] }

/**
 * If `options` name the file to change, root can call this safely: it then runs nothing that the repositories' owner
 * controls.
 */
export async function installForNewRepos(
  folder: HookFolder,
  { path, host }: Pick<Root, 'path' | 'host'>,
  options: NewRepoOptions,
): Promise<NewRepoSetup> {
  const inSlot = async (slot: Slot) => ({ launcher: slot.file, edits: await planInstall(slot, folder.path) })
  const gitConfig = options.gitConfig ?? hosts[host].gitConfig?.(path)

  if (options.serverWide) return asConfigHook(folder, gitConfig)
  if (host === 'gitlab') {
    if (!options.hooksPath) throw new UsageError("give Gitaly's custom_hooks_dir, with --hooks-path")
    return { ...(await inSlot({ file: join(options.hooksPath, 'post-receive.d/revtap') })), serverWide: true }
  }
  // Forgejo 16 runs one folder of hooks for every repository.
  const central = host === 'gitea' && gitConfig && centralDropInOf(gitConfig)
  if (central) return { ...(await inSlot({ file: central })), serverWide: true }
  if (options.hooksPath) return inSlot({ file: join(options.hooksPath, 'post-receive') })
  if (hosts[host].sharedSlot) return inSlot(await hosts[host].sharedSlot(path))
  if (host !== 'gitea' || !gitConfig) return { edits: [] }

  const [template] = await gitLines([
    'config',
    '--file',
    gitConfig,
    '--default=',
    '--path',
    'init.templateDir',
  ])
  // The template of a hook folder that was used before is replaced, as that folder may be removed.
  const isOwn = template === folder.template || existsSync(new HookFolder(dirname(template ?? '')).program)
  if (template && !isOwn) return inSlot({ file: join(template, giteaDropIn) })
  return { gitConfig, edits: await planConfigEdit(gitConfig, '[init]', { templateDir: folder.template }) }
}

async function asConfigHook(folder: HookFolder, given: string | undefined): Promise<NewRepoSetup> {
  const version = /\d+\.\d+/.exec((await gitLines(['version']))[0]!)![0]
  // An older git would silently ignore the hook.
  if (version.localeCompare('2.54', 'en', { numeric: true }) < 0)
    throw new UsageError(`--server-wide needs git 2.54 or later, and this is ${version}`)
  const scope = process.getuid?.() === 0 ? 'GIT_CONFIG_SYSTEM' : 'GIT_CONFIG_GLOBAL'
  const gitConfig = given ?? (await gitLines(['var', scope])).at(-1)!
  const launcher = quoted(folder.launcher)
  const hook = { event: 'post-receive', command: `test ! -x ${launcher} || exec ${launcher}` }
  return { serverWide: true, gitConfig, edits: await planConfigEdit(gitConfig, '[hook "revtap"]', hook) }
}
