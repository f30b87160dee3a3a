// Gitolite 3. It links each file of `~/.gitolite/hooks/common` into every new repository, over any link of that
// name from LOCAL_CODE. Its trigger for repo-specific hooks puts a driver in place of `post-receive`.
import { execFile } from 'node:child_process'
import { existsSync, lstatSync, readlinkSync, realpathSync } from 'node:fs'
import { rm, symlink } from 'node:fs/promises'
import { dirname, join, relative } from 'node:path'
import { promisify } from 'node:util'
import { quoted } from './script.ts'
import { type Host, withoutGit } from './host.ts'

/** The driver runs every `post-receive.*`. */
export const gitoliteDropIn = 'hooks/post-receive.revtap'

const linkTarget = (path: string) =>
  lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(path) : ''

/** The home folder of the Gitolite that guards a repository. */
const homeOf = (gitDir: string) =>
  /^(.*)\/\.gitolite\/hooks\/common\/update$/.exec(linkTarget(join(gitDir, 'hooks/update')))?.[1]

const commonHook = (base: string) => join(base, 'hooks/common/post-receive')

/** The rc file is Perl. */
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
    // `gitolite setup --hooks-only` links this over the driver too.
    const masks = [...(local ? [quoted(local)] : []), 'hooks/post-receive.h[0-9]*']
    return { file: commonHook(join(home, '.gitolite')), masks }
  },

  async planCleanup(gitDir) {
    const [home, hook] = [homeOf(gitDir), join(gitDir, 'hooks/post-receive')]
    if (!home || linkTarget(hook) !== commonHook(join(home, '.gitolite')) || existsSync(hook)) return []
    const local = await localHook(home)
    const apply = async () => {
      await rm(hook)
      if (local && existsSync(local)) await symlink(local, hook)
    }
    return [{ text: `take the link ${hook} off the launcher`, apply }]
  },
}
