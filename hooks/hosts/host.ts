// What differs between git hosts: where the launcher goes, and what a repository is called.
import { realpath } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import { unlessMissing } from '../../runtime/files.ts'
import { nameText } from '../git/names.ts'
import type { Repository } from '../git/repository.ts'
import type { Edit, Slot } from './launcher.ts'

export interface Host {
  /** Whether the repository is this host's, by its files alone. */
  owns(gitDir: string): boolean
  /** The host's name for it, where the disk tells that. */
  nameOf?(gitDir: string): string | undefined
  /** Its paths say nothing, so a repository has no name until a push or a list gives one. */
  hashesPaths?: true
  /** Why only a worker that runs as a service sees all that happens. */
  needsService?: string
  /** The repository's own launcher, below its git folder, where the host has a place for one beside other hooks. */
  dropIn?(gitDir: string): Promise<string | undefined>
  /** The launcher that the host gives to repositories made later in `folder`. */
  sharedSlot?(folder: string): Promise<Slot>
  /** The git config that the host runs git with, where that is not the user's. */
  gitConfig?(folder: string): string | undefined
  /** Mends what the host has made of a shared launcher that is now gone. */
  planCleanup?(gitDir: string): Promise<Edit[]>
}

export const withoutGit = (path: string) => path.replace(/\/?\.git$/, '')

/** The file that git itself runs after a push. Other repositories may share it, by `core.hooksPath` or a link. */
export async function gitSlot(repo: Repository): Promise<Slot> {
  const { gitDir } = repo
  // A relative core.hooksPath is taken from where the hook runs.
  const hooks = resolve(gitDir, nameText((await repo.lines(['rev-parse', '--git-path', 'hooks'])).join('\n')))
  const file = join((await unlessMissing(realpath(hooks))) ?? hooks, 'post-receive')
  return file.startsWith(`${gitDir}/`) ? { file, gitDir } : { file }
}
