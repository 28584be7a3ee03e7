import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { CachedReading } from '../src/cached-reading.ts';
import { BoundedNames } from '../src/metrics/bounded-names.ts';
import { METRICS, PREFIX } from '../src/metrics/catalog.ts';

const pathOf = (file) => new URL(`../../../${file}`, import.meta.url).pathname;
const read = (file) => readFileSync(pathOf(file), 'utf8');

// `vitest run metrics-catalog --update` writes the table again.
test('docs/metrics.md ends with the typed list', async () => {
  const rule = '|---|---|---|---|\n';
  const [prose] = read('docs/metrics.md').split(rule);
  const rows = Object.entries(METRICS).map(
    ([name, { type, labels, help }]) => `| \`${PREFIX}${name}\` | ${type} | ${labels.join(', ')} | ${help} |\n`,
  );
  await expect(prose + rule + rows.join('')).toMatchFileSnapshot(pathOf('docs/metrics.md'));
});

test.for(['dashboard.json', 'alerts.yml'])('%s names only metrics and labels that exist', (file) => {
  const series = Object.entries(METRICS).flatMap(([name, { type }]) =>
    (type === 'histogram' ? ['_bucket', '_sum', '_count'] : ['']).map((suffix) => PREFIX + name + suffix),
  );
  const labels = ['stream', 'le', 'instance', ...Object.values(METRICS).flatMap((metric) => metric.labels)];
  const text = read(`infra/monitoring/${file}`);
  const named = text.match(/viewgate_\w+/g)!;
  const grouped = Array.from(text.matchAll(/by \(([^)]*)\)/g), ([, list]) => list!.split(', ')).flat();
  expect(named.length).toBeGreaterThan(10);
  expect(named.filter((name) => !series.includes(name))).toEqual([]);
  expect(grouped.filter((label) => !labels.includes(label))).toEqual([]);
});

test('field names are bounded for each stream, and those that have a label keep it', () => {
  const names = new BoundedNames();
  const labels = Array.from({ length: 1000 }, (_, index) => names.labelFor('a', `${index}${'x'.repeat(500)}`));
  expect(new Set(labels).size).toBe(101);
  expect(labels[0]).toHaveLength(100);
  expect(names.labelFor('a', `0${'x'.repeat(500)}`)).toBe(labels[0]);
  expect(names.labelFor('b', 'line\rbreak')).toBe('line\ufffdbreak');
});

test('a late reading is asked for once, and serves the next caller', async () => {
  const answers: ((value: number) => void)[] = [];
  const reading = new CachedReading(() => new Promise<number>((resolve) => answers.push(resolve)), 60_000, 10);
  expect([await reading.get(), await reading.get()]).toEqual([undefined, undefined]);
  answers[0]!(7);
  expect([await reading.get(), await reading.get()]).toEqual([7, 7]);
  expect(answers).toHaveLength(1);
});
