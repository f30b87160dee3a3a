// A server and a git server on which the runbook's commands run as they are written. `revtap` is the built program.
// The system's programs that would need a second machine or systemd are small scripts in their place.
import { execFile } from 'node:child_process'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import getPort from 'get-port'
import { scratchFolder } from '../support/folders.ts'
import { Installation, program } from '../support/server.ts'

const page = readFileSync(join(import.meta.dirname, '../../docs/runbook.md'), 'utf8')

/** The shell blocks of each section that has any, by its heading. */
export const procedures = Object.fromEntries(
  page
    .split(/^## /m)
    .map((section) => [
      section.split('\n')[0],
      [...section.matchAll(/^```sh\n(.*?)^```/gms)].map(([, block]) => block),
    ])
    .filter(([, blocks]) => blocks.length > 0),
)

const standIns = (folder, port) => ({
  revtap: `exec '${process.execPath}' '${program}' "$@"`,
  runuser: 'shift 3; exec "$@"',
  install: 'mkdir -p -m 700 "${@: -1}"',
  // The package's own tests install it. Here the new release is the one that runs already.
  npm: 'true',
  // The git server has none of the server's settings, and a data folder of its own.
  ssh: `shift; exec env -i PATH="$PATH" HOME='${folder}/git-home' GIT_CONFIG_NOSYSTEM=1 bash -c "$*"`,
  // Like systemd, it waits for a stop and not for a start. The server holds the lock until it has ended.
  systemctl: `cd '${folder}'
    if ! flock -n server.lock true; then kill "$(cat server.pid)"; flock server.lock true; fi
    [ "$1" = stop ] && exit
    set -a; . "$SETTINGS"
    exec 9>server.lock; flock 9
    revtap serve --port ${port} </dev/null >>server.log 2>&1 &
    echo $! >server.pid`,
})

export async function createSite() {
  const folder = scratchFolder()
  const port = await getPort({ host: '127.0.0.1' })
  mkdirSync(join(folder, 'bin'))
  mkdirSync(join(folder, 'git-home'))
  for (const [name, script] of Object.entries(standIns(folder, port))) {
    writeFileSync(join(folder, 'bin', name), `#!/usr/bin/env bash\n${script}\n`, { mode: 0o755 })
  }
  const variables = {
    REVTAP_DATA_DIR: join(folder, 'data'),
    SETTINGS: join(folder, 'revtap.env'),
    URL: `http://127.0.0.1:${port}`,
    BACKUP: join(folder, 'backup'),
    GIT_HOST: 'git-server',
    REPOS: join(folder, 'repos'),
    HOOK_DIR: join(folder, 'hook'),
  }
  writeFileSync(variables.SETTINGS, '')
  const revtap = new Installation({ ...variables, PATH: `${folder}/bin:${process.env.PATH}` })
  const [, helpers] = procedures['Before you start']

  /** Runs commands after the page's helpers, and fails if any of them does. */
  async function shell(commands, env = {}) {
    const options = { env: { ...revtap.env, ...env } }
    // `set -e` passes over a failure before `&&`, so each line's own status is checked too.
    const checked = commands.replace(/^(.* && .*)$/gm, '$1 || exit')
    const script = `${helpers}\n${checked}`
    const { stdout, stderr } = await promisify(execFile)('bash', ['-euo', 'pipefail', '-c', script], options)
    return stdout + stderr
  }
  const stop = async () => {
    await shell('systemctl stop revtap')
    await revtap.stop()
    await new Installation({ REVTAP_HOOK_DIR: variables.HOOK_DIR }).stop()
  }
  return { revtap, variables, shell, stop }
}
