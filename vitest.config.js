import { defineConfig } from 'vitest/config'

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.ts',
    // Tests run real servers, so these only catch a hang.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Much of their time is waiting, so two cores can take three.
    maxWorkers: 3,
    env: { AWS_EC2_METADATA_DISABLED: 'true' },
  },
})
