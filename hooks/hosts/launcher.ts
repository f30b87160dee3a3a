// Puts the launcher in a repository's hooks, and takes it out again.
//
// A hook that was there moves to a folder beside hooks/, with links to its former neighbours. So it keeps its
// file name and its depth, on which hooks that dispatch by `$0` or are relative symlinks depend.
import { lstat, mkdir, readdir, readFile, rename, rm, rmdir, symlink } from 'node:fs/promises'
import { basename, join, relative, resolve } from 'node:path'
import { unlessMissing, writeDurably } from '../runtime/files.ts'
import { nameText } from './git/names.ts'
import type { Repository } from './git/repository.ts'
import launcher from './launcher.sh?raw'
import { fillScript } from './script.ts'

const hookName = 'post-receive'

export async function hookPaths(repo: Repository) {
  // A relative core.hooksPath is taken from where the hook runs.
  const hooks = resolve(
    repo.gitDir,
    nameText((await repo.lines(['rev-parse', '--git-path', 'hooks'])).join('\n')),
  )
  const before = `${hooks}.before-revtap`
  return { hooks, hook: join(hooks, hookName), before, previous: join(before, hookName) }
}

const isLauncher = async (path: string) =>
  (await unlessMissing(readFile(path, 'latin1')))?.startsWith('#!/bin/sh\n# revtap launcher') ?? false

export async function installLauncher(repo: Repository, hookFolder: string): Promise<void> {
  const { hooks, hook, before, previous } = await hookPaths(repo)
  await mkdir(hooks, { recursive: true })
  if ((await unlessMissing(lstat(hook))) && !(await isLauncher(hook))) {
    if (await unlessMissing(lstat(previous))) {
      throw new Error(
        `${hook} replaced revtap's launcher, and ${previous} holds an older hook: remove one of them`,
      )
    }
    await mkdir(before, { recursive: true })
    for (const name of await readdir(hooks)) {
      if (name === hookName || name.endsWith('.sample')) continue
      await rm(join(before, name), { force: true })
      await symlink(join('..', basename(hooks), name), join(before, name))
    }
    await rename(hook, previous)
  }
  // Relative to the repository, where the hook runs, so that it still holds after a move.
  const script = fillScript(launcher, {
    FOLDER: hookFolder,
    PREVIOUS: `./${relative(repo.gitDir, previous)}`,
  })
  await writeDurably(hook, script, 0o755)
}

export async function removeLauncher(repo: Repository): Promise<void> {
  const { hook, before, previous } = await hookPaths(repo)
  if (!(await isLauncher(hook))) return
  if (await unlessMissing(lstat(previous))) await rename(previous, hook)
  else await rm(hook)
  // Only the links go. Whatever the other hook has written beside itself stays.
  for (const entry of (await unlessMissing(readdir(before, { withFileTypes: true }))) ?? []) {
    if (entry.isSymbolicLink()) await rm(join(before, entry.name))
  }
  await rmdir(before).catch(() => {})
}
