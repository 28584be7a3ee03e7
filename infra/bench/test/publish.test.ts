import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { chartOf } from '../src/publish/chart.ts';
import { merged, pageWith } from '../src/publish/results.ts';
import { reportOf } from '../src/report.ts';
import { SCENARIOS } from '../src/scenarios/index.ts';

const PAGE = readFileSync(new URL('../../../docs/performance.md', import.meta.url), 'utf8');
const at = (rate: number) => ({ rows: rate, seconds: 1, machineCpuSeconds: 2 });
const report = (name: string, viewgate: number, engine: number, limit: number) =>
  reportOf(name, SCENARIOS[name]!, [
    {
      'Kafka engine': at(engine),
      'Native limit': at(limit),
      viewgate: { ...at(viewgate), own: { cpuSeconds: 0.7, peakBytes: 200e6 } },
    },
  ]);
const run = (reports: ReturnType<typeof report>[], failed: string[] = []) => ({
  machine: 'a machine',
  rows: 100,
  reports,
  failures: failed.map((scenario) => ({ scenario, message: '' })),
});
const rowsOf = (page: string, name: string) => page.split('\n').filter((line) => line.startsWith(`| \`${name}\`:`));

test.each([
  [200, 100, 1000, 'viewgate / Kafka engine', true],
  [150, 100, 200, 'viewgate / Native limit', true],
  [150, 100, 201, 'viewgate / Kafka engine', false],
])('an input at %i, beside the engine at %i and a limit of %i', (viewgate, engine, limit, name, met) => {
  expect(report('wide', viewgate, engine, limit).targets[0]).toMatchObject({ name, met });
});

test('a later run replaces its own scenarios only, and losses and failures are shown', () => {
  const first = merged({}, run(['speed', 'wide', 'maps'].map((name) => report(name, 1e6, 1e5, 3e6))));
  const second = merged(first, run([report('wide', 50, 100, 1000)], ['maps']));
  const page = pageWith(pageWith(PAGE, first), second);
  expect(rowsOf(page, 'speed')).toEqual([expect.stringContaining('**10** | at least 3 | yes |')]);
  expect(rowsOf(page, 'wide')).toEqual([expect.stringContaining('**0.5** | at least 2 | **no** |')]);
  expect(rowsOf(page, 'maps')).toEqual([expect.stringContaining('the run failed')]);
  expect(page).toContain('| `speed` | 0.7 | 10 | 1.3 | 19 |');
  expect(chartOf(second).match(/>[\d.]+×</g)).toEqual(['>0.5×<']);
});
