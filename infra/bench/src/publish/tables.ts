import { type Line, type Report, spelled } from '../report.ts';
import { PEAK_MEMORY } from '../scenario.ts';

export interface Result extends Omit<Report, 'scenario'> {
  readonly machine: string;
  /** The size of a full workload in its run. */
  readonly rows: number;
}

export type Results = Record<string, Result>;

const WANTED_ROWS_A_SECOND = 10_000_000;
const BUSY_SHARE = 0.7;
const SIZED = ['speed', 'views-0', 'views-7', 'avro', 'narrow', 'wide', 'size-2kb'];

export function lineOf(result: Result | undefined, label: string): Line | undefined {
  return result?.measurements.find((line) => line.label === label);
}

export function hardwareOf(results: Results): string {
  const runs = new Map<string, string[]>();
  for (const [name, { machine, rows, measurements }] of Object.entries(results)) {
    const rounds = measurements[0]?.rounds.length;
    if (!rounds) continue;
    const run = `${machine}; \`--rows ${rows} --repeat ${rounds}\``;
    runs.set(run, [...(runs.get(run) ?? []), `\`${name}\``]);
  }
  const [most, ...others] = [...runs].sort(([, a], [, b]) => b.length - a.length);
  const exceptions = others.map(([run, names]) => `For ${names.join(', ')}: ${run}.`);
  return most ? [`Measured on ${most[0]}.`, ...exceptions].join('\n') : '';
}

export function figuresOf(results: Results): string {
  const head = ['Scenario', 'Rows a second', 'Beside it', 'Peak MB', 'Result', 'Target', 'Met'];
  return tableOf(head, '|---|--:|--:|--:|---|---|---|', Object.entries(results).map(figuresRow));
}

function figuresRow([name, { description, measurements, targets }]: [string, Result]): string[] {
  const scenario = `\`${name}\`: ${description}`;
  if (measurements.length === 0) return [scenario, '', '', '', 'the run failed', '', '**no**'];
  const own = measurements.filter(({ peakMegabytes }) => peakMegabytes !== undefined);
  const peers = measurements.filter((line) => !own.includes(line));
  const rate = ({ label, rowsPerSecond }: Line): string =>
    rowsPerSecond === undefined ? '' : `${label === 'viewgate' ? '' : `${label} `}${spelled(rowsPerSecond)}`;
  // Memory has its own column, and one limit for all.
  const shown = targets.filter(({ name, met }) => !met || !name.endsWith(PEAK_MEMORY));
  return [
    [scenario],
    own.map(rate),
    peers.map(rate),
    own.map(({ peakMegabytes = 0 }) => spelled(peakMegabytes)),
    shown.map(({ name, value }) => `${name}: **${spelled(value)}**`),
    shown.map(({ goal }) => goal ?? 'none'),
    shown.map(({ goal, met }) => (goal ? (met ? 'yes' : '**no**') : '')),
  ].map((lines) => lines.join('<br>'));
}

export function sizingOf(results: Results): string {
  const coresFor = (micros: number): number => Math.ceil((micros * WANTED_ROWS_A_SECOND) / 1e6 / BUSY_SHARE);
  const rows = SIZED.flatMap((name) => {
    const { ownMicrosPerRow: own, machineMicrosPerRow: machine } = lineOf(results[name], 'viewgate') ?? {};
    if (!own || !machine) return [];
    const rest = Math.max(0, machine - own);
    return [[`\`${name}\``, ...[own, coresFor(own), rest, coresFor(rest)].map(spelled)]];
  });
  const head = ['Input', 'viewgate, µs a row', 'Its cores', 'ClickHouse and Kafka, µs a row', 'Their cores'];
  return tableOf(head, '|---|--:|--:|--:|--:|', rows);
}

function tableOf(head: readonly string[], rule: string, rows: readonly (readonly string[])[]): string {
  const line = (cells: readonly string[]): string => `| ${cells.join(' | ')} |`;
  return [line(head), rule, ...rows.map(line)].join('\n');
}
