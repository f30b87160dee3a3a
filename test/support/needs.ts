import { spawnSync } from 'node:child_process'
import { describe, test } from 'vitest'

export const onPath = (program) =>
  spawnSync('sh', ['-c', 'PATH=$PATH:/usr/sbin; command -v "$0"', program], {
    encoding: 'utf8',
  }).stdout.trim()

/**
 * Returns a `describe` for suites that need things. `needs` says of each whether it is there. Where one is not,
 * the suite is left out with a word on how to get it, or fails in CI.
 */
export const describeWith =
  (needs, remedy = 'run `.ci/install`') =>
  (name, suite) => {
    const missing = Object.keys(needs).filter((need) => !needs[need])
    if (missing.length === 0) return describe(name, suite)
    const message = `Left out "${name}", which needs ${missing.join(' and ')}: ${remedy}.`
    if (process.env.CI === 'true') {
      return test(name, () => {
        throw new Error(message)
      })
    }
    process.stderr.write(`${message}\n`)
    describe.skip(name, suite)
  }
