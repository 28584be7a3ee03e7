import { readFile, writeFile } from 'node:fs/promises';
import type { Report } from '../report.ts';
import { SCENARIOS } from '../scenarios/index.ts';
import { chartOf } from './chart.ts';
import { figuresOf, hardwareOf, type Results, sizingOf } from './tables.ts';

export interface Run {
  readonly machine: string;
  readonly rows: number;
  readonly reports: readonly Report[];
  readonly failures: readonly { readonly scenario: string; readonly message: string }[];
}

const ROOT = new URL('../../../../', import.meta.url);
/** One scenario a line. */
const RESULTS = new URL('infra/bench/results.jsonl', ROOT);
const PAGE = new URL('docs/performance.md', ROOT);
const CHART = new URL('docs/speed.svg', ROOT);

/** Keeps the run's results with those of scenarios that it left out, and draws the page's tables and chart anew. */
export async function publishRun(run: Run): Promise<void> {
  const earlier = (await readFile(RESULTS, 'utf8')).split('\n').filter(Boolean);
  const results = merged(
    Object.fromEntries(earlier.map((line) => JSON.parse(line, (_key, value) => value ?? Number.NaN))),
    run,
  );
  const lines = Object.entries(results).map((entry) => `${JSON.stringify(entry, shortened)}\n`);
  await writeFile(RESULTS, lines.join(''));
  await writeFile(PAGE, pageWith(await readFile(PAGE, 'utf8'), results));
  await writeFile(CHART, chartOf(results));
}

/** A scenario that failed in any round loses its figures, old and new. */
export function merged(earlier: Results, { machine, rows, reports, failures }: Run): Results {
  const all = { ...earlier };
  for (const { scenario, ...report } of reports) all[scenario] = { machine, rows, ...report };
  for (const { scenario } of failures) {
    const description = SCENARIOS[scenario]?.description ?? '';
    all[scenario] = { machine, rows, description, measurements: [], targets: [] };
  }
  return Object.fromEntries(Object.keys(SCENARIOS).flatMap((name) => (all[name] ? [[name, all[name]]] : [])));
}

export function pageWith(page: string, results: Results): string {
  const sections = { hardware: hardwareOf(results), figures: figuresOf(results), sizing: sizingOf(results) };
  return Object.entries(sections).reduce((text, [name, content]) => {
    const [open, close] = [`<!-- ${name} -->`, `<!-- /${name} -->`];
    const [from, to] = [text.indexOf(open), text.indexOf(close)];
    if (from < 0 || to < from) throw new Error(`docs/performance.md lacks the markers ${open} and ${close}`);
    return `${text.slice(0, from)}${open}\n\n${content}\n\n${text.slice(to)}`;
  }, page);
}

function shortened(_key: string, value: unknown): unknown {
  return typeof value === 'number' && !Number.isInteger(value) ? Number(value.toPrecision(5)) : value;
}
