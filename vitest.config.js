import { defineConfig } from 'vitest/config'
import { BaseSequencer } from 'vitest/node'

/** The longest files go first, so that no core is idle at the end. */
class LongestFirst extends BaseSequencer {
  async sort(files) {
    const isLong = ({ moduleId }) => /\/(faults|deploy|hosts)\//.test(moduleId)
    return (await super.sort(files)).sort((a, b) => isLong(b) - isLong(a))
  }
}

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.ts',
    // Tests run real servers, so these only catch a hang.
    testTimeout: 240_000,
    hookTimeout: 240_000,
    // Much of their time is waiting, so two cores can take four.
    maxWorkers: 4,
    sequence: { sequencer: LongestFirst },
    env: { AWS_EC2_METADATA_DISABLED: 'true' },
  },
})
