// The gits to test on: the one on PATH, and a recent one, since hooks behave differently from 2.54.
import { execFileSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { delimiter } from 'node:path'
import { fileURLToPath } from 'node:url'

const recentBin = fileURLToPath(new URL('../../.cache/git/bin', import.meta.url))

const gitOn = (PATH) => ({
  PATH,
  version: /\d+\.\d+/.exec(execFileSync('git', ['--version'], { env: { PATH } }))[0],
})

export const gits = [
  gitOn(process.env.PATH),
  ...(existsSync(recentBin) ? [gitOn(recentBin + delimiter + process.env.PATH)] : []),
]

export const isRecent = ({ version }) => version.localeCompare('2.54', 'en', { numeric: true }) >= 0

if (!gits.some(isRecent)) {
  const message =
    'left out the tests on git 2.54 or later. To get it: micromamba create -p .cache/git -c conda-forge git'
  if (process.env.CI === 'true') throw new Error(message)
  console.warn(message)
}
