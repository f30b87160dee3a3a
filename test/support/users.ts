// Other OS users, for tests that run as root. `.ci/install` makes them.
import { execFileSync, spawnSync } from 'node:child_process'
import { chmodSync, chownSync } from 'node:fs'
import { scratchFolder } from './folders.ts'
import { gitEnvironment } from './repo.ts'

function user(name) {
  const id = (flag) => Number(spawnSync('id', [flag, name], { encoding: 'utf8' }).stdout)
  /** The command and arguments that run a program as this user, with all its groups. */
  const command = (args) => ['setpriv', [`--reuid=${name}`, `--regid=${id('-g')}`, '--init-groups', ...args]]
  return {
    name,
    uid: id('-u'),
    command,
    /** A folder of its own. */
    home() {
      const home = openFolder()
      chownSync(home, id('-u'), id('-g'))
      return home
    },
    /** Returns all that the program printed. */
    run: (home, args, env = {}) =>
      execFileSync(...command(['sh', '-c', 'exec "$@" 2>&1', '-', ...args]), {
        cwd: home,
        encoding: 'utf8',
        env: { PATH: process.env.PATH, ...gitEnvironment, HOME: home, ...env },
      }).trim(),
  }
}

export const [gitUser, devUser] = ['revtap-test-git', 'revtap-test-dev'].map(user)
export const sharedGroup = 'revtap-test'
export const otherUsers = { root: process.getuid() === 0, 'the test users': gitUser.uid && devUser.uid }

/** A scratch folder that every user can enter. */
export function openFolder() {
  const folder = scratchFolder()
  chmodSync(folder, 0o755)
  return folder
}
