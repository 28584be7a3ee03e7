import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['{shared,services,infra}/*/test/**/*.test.ts'],
    globalSetup: ['infra/stack/src/global-setup.ts'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Most tests wait on a server, and vitest would otherwise give two cores a single worker.
    maxWorkers: '100%',
  },
});
