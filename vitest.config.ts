import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** These are slow though short, and would otherwise run last, with a core idle beside them. */
const SLOW = /\/(campaign|demo|package|oracle|rebuild-kills|stack)\.test\.ts$/;

class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const isSlow = ({ moduleId }: TestSpecification): number => Number(SLOW.test(moduleId));
    return (await super.sort(files)).toSorted((a, b) => isSlow(b) - isSlow(a));
  }
}

export default defineConfig({
  test: {
    include: ['{shared,services,infra}/*/test/**/*.test.ts'],
    globalSetup: ['infra/stack/src/global-setup.ts'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    sequence: { sequencer: SlowFirst },
    // Most tests wait on a server, and vitest would otherwise give two cores a single worker.
    maxWorkers: '100%',
  },
});
