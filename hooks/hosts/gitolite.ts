// Gitolite 3. It links each file of `~/.gitolite/hooks/common` into every new repository, and that link replaces
// one of the same name from LOCAL_CODE. In a repository with repo-specific hooks, `post-receive` is Gitolite's
// multi-hook driver.
import { execFile } from 'node:child_process'
import { existsSync, lstatSync, readlinkSync, realpathSync } from 'node:fs'
import { rm, symlink } from 'node:fs/promises'
import { dirname, join, relative } from 'node:path'
import { promisify } from 'node:util'
import { quoted } from './script.ts'
import { type Host, withoutGit } from './host.ts'

/** The multi-hook driver runs every file named `post-receive.*`. */
export const gitoliteDropIn = 'hooks/post-receive.revtap'

const linkTarget = (path: string) =>
  lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(path) : ''

/** The home folder of the Gitolite that serves a repository, as the link to its `update` hook shows it. */
const homeOf = (gitDir: string) =>
  /^(.*)\/\.gitolite\/hooks\/common\/update$/.exec(linkTarget(join(gitDir, 'hooks/update')))?.[1]

const commonHook = (base: string) => join(base, 'hooks/common/post-receive')

/** The `post-receive` hook in LOCAL_CODE. Gitolite's settings are a Perl file, so Perl has to read them. */
async function localHook(home: string): Promise<string | undefined> {
  const script =
    '$rc{GL_ADMIN_BASE} = "$ENV{HOME}/.gitolite"; do "$ENV{HOME}/.gitolite.rc"; print $RC{LOCAL_CODE}'
  const { stdout } = await promisify(execFile)('perl', ['-e', script], {
    env: { ...process.env, HOME: home },
  })
  return stdout ? commonHook(stdout) : undefined
}

export const gitolite: Host = {
  owns: (gitDir) => homeOf(gitDir) !== undefined,
  pusherOf: (variables) => variables.GL_USER,

  nameOf(gitDir) {
    const base = join(homeOf(gitDir) ?? '', 'repositories')
    const path = existsSync(base) ? relative(realpathSync(base), gitDir) : '..'
    return path.startsWith('..') ? undefined : withoutGit(path)
  },

  dropIn: async (gitDir) =>
    linkTarget(join(gitDir, 'hooks/post-receive')).endsWith('/multi-hook-driver')
      ? gitoliteDropIn
      : undefined,

  async sharedSlot(folder) {
    let above = folder
    while (above !== '/' && !homeOf(join(above, 'gitolite-admin.git'))) above = dirname(above)
    const home = homeOf(join(above, 'gitolite-admin.git'))
    if (!home) throw new Error("it is not Gitolite's `repositories` folder, which holds gitolite-admin.git")
    const local = await localHook(home)
    // `gitolite setup --hooks-only` also replaces the driver with this hook, which then has to run the repo-specific
    // ones.
    const alsoRuns = [...(local ? [quoted(local)] : []), 'hooks/post-receive.h[0-9]*']
    return { file: commonHook(join(home, '.gitolite')), alsoRuns }
  },

  async planCleanup(gitDir) {
    const [home, hook] = [homeOf(gitDir), join(gitDir, 'hooks/post-receive')]
    if (!home || linkTarget(hook) !== commonHook(join(home, '.gitolite')) || existsSync(hook)) return []
    const local = await localHook(home)
    const apply = async () => {
      await rm(hook)
      if (local && existsSync(local)) await symlink(local, hook)
    }
    return [{ text: `remove the link ${hook}, which led to the launcher`, apply }]
  },
}
