// The gits to test on: the one on PATH, a recent one, since hooks behave differently from 2.54, and the oldest
// that revtap supports.
import { execFileSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { delimiter } from 'node:path'
import { fileURLToPath } from 'node:url'

const gitOn = (PATH) => ({
  PATH,
  version: /\d+\.\d+/.exec(execFileSync('git', ['--version'], { env: { PATH } }))[0],
})

/** The git that CI installs in .cache/FOLDER, or none. */
function cachedGit(folder, spec) {
  const bin = fileURLToPath(new URL(`../../.cache/${folder}/bin`, import.meta.url))
  if (existsSync(bin)) return [gitOn(bin + delimiter + process.env.PATH)]
  const message = `left out the tests on ${spec}. To get it: micromamba create -p .cache/${folder} -c conda-forge '${spec}'`
  if (process.env.CI === 'true') throw new Error(message)
  console.warn(message)
  return []
}

export const gits = [gitOn(process.env.PATH), ...cachedGit('git', 'git>=2.54')]

/** The oldest git comes first. */
export const gitsWithOldest = [...cachedGit('git-oldest', 'git=2.31'), ...gits]

export const isRecent = ({ version }) => version.localeCompare('2.54', 'en', { numeric: true }) >= 0
