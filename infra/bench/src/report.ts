import { type Measurement, rateOf, typicalOf } from './measurement.ts';
import type { Scenario, Target } from './scenario.ts';

export interface Line {
  readonly label: string;
  readonly rows: number;
  /** Absent where no rows move, as are the costs a row. */
  readonly rowsPerSecond?: number;
  /** The rate of every round. */
  readonly rounds: readonly number[];
  readonly machineMicrosPerRow?: number;
  readonly ownMicrosPerRow?: number;
  readonly peakMegabytes?: number;
  readonly figures?: Measurement['figures'];
}

export interface Report {
  readonly scenario: string;
  readonly description: string;
  readonly measurements: readonly Line[];
  readonly targets: readonly Target[];
}

export type Round = Record<string, Measurement | undefined>;

export function reportOf(name: string, scenario: Scenario, rounds: readonly Round[]): Report {
  const runsOf = (label: string): Measurement[] => rounds.flatMap((round) => round[label] ?? []);
  const labels = Object.keys(rounds[0] ?? {}).filter((label) => runsOf(label).length > 0);
  return {
    scenario: name,
    description: scenario.description,
    measurements: labels.map((label) => lineOf(label, runsOf(label))),
    targets: scenario
      .targets(Object.fromEntries(labels.map((label) => [label, typicalOf(runsOf(label))])))
      .filter((target) => target !== undefined),
  };
}

function lineOf(label: string, runs: readonly Measurement[]): Line {
  const typical = typicalOf(runs);
  const { rows, own } = typical;
  return {
    label,
    rows,
    rounds: runs.map((run) => Math.round(rateOf(run))),
    ...(rows > 0 && {
      rowsPerSecond: Math.round(rateOf(typical)),
      machineMicrosPerRow: (typical.machineCpuSeconds * 1e6) / rows,
      ownMicrosPerRow: own && (own.cpuSeconds * 1e6) / rows,
    }),
    peakMegabytes: own && own.peakBytes / 1e6,
    figures: typical.figures,
  };
}

/** To three digits, which is already more than one run shares with the next. */
export function spelled(value: number): string {
  return value.toLocaleString('en-US', { maximumSignificantDigits: 3 });
}

export function render({ scenario, description, measurements, targets }: Report): string {
  const row = (label: string, ...cells: string[]): string =>
    `  ${label.padEnd(28)}${cells.map((cell) => cell.padStart(17)).join('')}`.trimEnd();
  return [
    `${scenario}: ${description}`,
    row('', 'rows a second', 'machine µs a row', 'own µs a row', 'peak MB'),
    ...measurements.map((line) =>
      row(
        line.label,
        line.rowsPerSecond?.toLocaleString('en-US') ?? '',
        line.machineMicrosPerRow?.toFixed(2) ?? '',
        line.ownMicrosPerRow?.toFixed(2) ?? '',
        line.peakMegabytes?.toFixed(0) ?? '',
      ),
    ),
    ...measurements.flatMap(({ label, figures = {} }) =>
      Object.entries(figures).map(([name, value]) => `  ${label}, ${name}: ${spelled(value)}`),
    ),
    ...targets.map(({ name, value, goal, met }) =>
      goal ? `  ${met ? 'met   ' : 'MISSED'} ${name}: ${spelled(value)} (${goal})` : `  ${name}: ${spelled(value)}`,
    ),
  ].join('\n');
}
