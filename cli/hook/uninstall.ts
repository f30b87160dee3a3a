import { existsSync, statSync } from 'node:fs'
import { dirname, isAbsolute } from 'node:path'
import type { Root } from '../../hooks/hosts/roots.ts'
import { errorMessage } from '../../runtime/errors.ts'
import type { Settings } from '../../runtime/settings.ts'
import { reportFailure } from '../failures.ts'
import { notice } from '../output.ts'
import { findServed, loadHooks, performer } from './targets.ts'

export async function uninstallHooks(settings: Settings, paths: string[], dryRun?: boolean): Promise<void> {
  const hooks = await loadHooks()
  const perform = performer(dryRun)
  const { targets, folders, user, ledgers, groups } = await findServed(hooks, settings, paths)
  const goes = (root: Root) => folders.some((folder) => hooks.isWithin(root.path, folder))

  // What repositories share stays while any other root or repository relies on it.
  const shared = new Map<string, typeof hooks.planRemoval>()
  for (const { folder, roots, gitDirs } of groups) {
    const others = [...(await hooks.servedBy(folder))].filter(([gitDir]) => !ledgers.has(gitDir))
    const staying = [...roots.roots.filter((root) => !goes(root)), ...others.map(([, ledger]) => ledger)]
    const inUse = new Set(staying.flatMap((user) => [user.launcher, 'gitConfig' in user && user.gitConfig]))
    const leaving = roots.roots.filter(goes)
    for (const { launcher } of [...leaving, ...gitDirs.flatMap((gitDir) => ledgers.get(gitDir) ?? [])]) {
      if (launcher && isAbsolute(launcher) && !inUse.has(launcher)) shared.set(launcher, hooks.planRemoval)
    }
    for (const { gitConfig } of leaving)
      if (gitConfig && !inUse.has(gitConfig)) shared.set(gitConfig, hooks.planConfigRemoval)
  }
  const isRoots = (file: string) => existsSync(file) && statSync(dirname(file)).uid === 0
  for (const [file, undo] of shared) if (isRoots(file)) await perform(await undo(file))
  hooks.become(user)
  for (const [file, undo] of shared) await perform(await undo(file))

  for (const { folder, gitDirs } of dryRun ? [] : groups) {
    if (!(await folder.settingsFile.read())) continue
    await folder.changeRoots((all) => {
      const kept = { ...all, roots: all.roots.filter((root) => !goes(root)) }
      return {
        ...kept,
        leftOut: [...new Set([...all.leftOut, ...gitDirs])].filter((gitDir) => hooks.rootOf(kept, gitDir)),
      }
    })
  }
  for (const { path } of targets) {
    try {
      await hooks.uninstall(await hooks.Repository.open(path), perform)
      if (!dryRun) notice(`${path}: has no revtap hook now`)
    } catch (error) {
      reportFailure(path, error)
    }
  }
  for (const { folder } of dryRun ? [] : groups) {
    await hooks.sendAll(folder).catch((error: unknown) => notice(errorMessage(error)))
  }
}
