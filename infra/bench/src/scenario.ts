import type { Bench } from './bench.ts';
import { type Measurement, rateOf } from './measurement.ts';

export interface Target {
  readonly name: string;
  readonly value: number;
  readonly goal: string;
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

const MEMORY_LIMIT_MB = 500;

export function rateTarget(
  name: string,
  measured: Measurement,
  base: Measurement | undefined,
  atLeast: number,
): Target | undefined {
  if (!base) return undefined;
  const value = rateOf(measured) / rateOf(base);
  return { name, value, goal: `at least ${atLeast}`, met: value >= atLeast };
}

export function memoryTarget(name: string, { own }: Measurement): Target {
  const value = (own?.peakBytes ?? Number.NaN) / 1e6;
  return { name: `${name}, peak MB`, value, goal: `under ${MEMORY_LIMIT_MB}`, met: value < MEMORY_LIMIT_MB };
}
