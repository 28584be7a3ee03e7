import { setTimeout } from 'node:timers/promises';
import { between, type Measurement, now } from './measurement.ts';
import type { LogEvent, Viewgate } from './viewgate.ts';

export const READY = 'seconds until ready';
export const BUSY = '% of a core';
const SETTLE_MS = 5_000;

export interface Rest {
  readonly idleMs: number;
  readonly pollMs: number;
  readonly patienceSeconds: number;
  /** More figures, read from the process at the end of its rest. */
  inspect?(pid: number): Promise<Measurement['figures']>;
}

/** Times a gateway until it is ready, then measures what it costs with nothing to do. */
export async function startAndRest(viewgate: Viewgate, rest: Rest): Promise<Measurement> {
  const started = now().seconds;
  const watch = async ({ pid, address }: LogEvent): Promise<Measurement> => {
    while (!(await fetch(`${address}/readyz`)).ok) {
      if (now().seconds - started > rest.patienceSeconds) throw new Error('viewgate did not become ready');
      await setTimeout(rest.pollMs);
    }
    const ready = now().seconds - started;
    await setTimeout(SETTLE_MS);
    const start = now();
    process.kill(pid, 'SIGUSR2');
    await setTimeout(rest.idleMs);
    process.kill(pid, 'SIGUSR2');
    return { ...between(start, now(), 0), figures: { [READY]: ready, ...(await rest.inspect?.(pid)) } };
  };
  const [idle, { own, cpuMarks }] = await viewgate.serve([], 'listening', watch);
  const [before = Number.NaN, after = Number.NaN] = cpuMarks;
  return { ...idle, own, figures: { ...idle.figures, [BUSY]: (100 * (after - before)) / idle.seconds } };
}
