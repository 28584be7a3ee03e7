import type { Bench } from './bench.ts';
import { type Measurement, rateOf } from './measurement.ts';

export interface Target {
  readonly name: string;
  readonly value: number;
  /** With none, the value is only shown. */
  readonly goal?: string;
  readonly met: boolean;
}

/** Peers may be left out of a run. */
export type Measured<Label extends string, Peer extends string> = Record<Label, Measurement> &
  Partial<Record<Peer, Measurement>>;

/** `Label` and `Peer` name the rows of the scenario's table. */
export interface Scenario<Label extends string = string, Peer extends string = never> {
  readonly description: string;
  /** One round. Throws if a table ends up wrong. */
  measure(bench: Bench): Promise<Measured<Label, Peer>>;
  /** Judges the typical measurements of all rounds. */
  targets(measured: Measured<Label, Peer>): (Target | undefined)[];
}

export const MEMORY_LIMIT_MB = 500;
export const PEAK_MEMORY = 'peak MB';

export function atLeast(name: string, value: number, floor: number): Target {
  return { name, value, goal: `at least ${floor}`, met: value >= floor };
}

export function under(name: string, value: number, ceiling: number): Target {
  return { name, value, goal: `under ${ceiling}`, met: value < ceiling };
}

export function rateTarget(
  name: string,
  measured: Measurement,
  base: Measurement | undefined,
  floor?: number,
): Target | undefined {
  if (!base) return undefined;
  const value = rateOf(measured) / rateOf(base);
  return floor === undefined ? { name, value, met: true } : atLeast(name, value, floor);
}

export function peakOf({ own }: Measurement): number {
  return (own?.peakBytes ?? Number.NaN) / 1e6;
}

export function memoryTarget(name: string, measured: Measurement): Target {
  return under(`${name}, ${PEAK_MEMORY}`, peakOf(measured), MEMORY_LIMIT_MB);
}

export function figureOf({ figures }: Measurement, name: string): number {
  return figures?.[name] ?? Number.NaN;
}
