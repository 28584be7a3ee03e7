import { cpus } from 'node:os';

export interface Measurement {
  readonly rows: number;
  readonly seconds: number;
  /** Of the whole machine, with Kafka and ClickHouse. */
  readonly machineCpuSeconds: number;
  /** Of the viewgate process alone, its start-up included. */
  readonly own?: { readonly cpuSeconds: number; readonly peakBytes: number };
  /** Whatever else a scenario counts, by name. */
  readonly figures?: Readonly<Record<string, number>>;
}

export interface Instant {
  readonly seconds: number;
  readonly machineCpuSeconds: number;
}

export function now(): Instant {
  const busyMs = cpus().reduce((sum, { times }) => sum + times.user + times.nice + times.sys + times.irq, 0);
  return { seconds: performance.now() / 1000, machineCpuSeconds: busyMs / 1000 };
}

export function between(start: Instant, end: Instant, rows: number): Measurement {
  return {
    rows,
    seconds: end.seconds - start.seconds,
    machineCpuSeconds: end.machineCpuSeconds - start.machineCpuSeconds,
  };
}

export function rateOf({ rows, seconds }: Measurement): number {
  return rows / seconds;
}

/** The run of median rate (of two, the slower), with the highest memory peak of any run. */
export function typicalOf(runs: readonly Measurement[]): Measurement {
  const median = runs.toSorted((a, b) => rateOf(a) - rateOf(b))[(runs.length - 1) >> 1];
  if (!median) throw new RangeError('There are no runs');
  const peakBytes = Math.max(...runs.map(({ own }) => own?.peakBytes ?? 0));
  return { ...median, own: median.own && { ...median.own, peakBytes } };
}
