import { readdirSync, readFileSync, statfsSync } from 'node:fs';
import { tmpdir } from 'node:os';

/** What a process holds at one moment, as Linux tells it. */
export interface Usage {
  readonly megabytes: number;
  /** Open files and sockets. */
  readonly handles: number;
  readonly threads: number;
}

/** Garbage collection and connection pools make each figure wander by this much. */
const SLACK: Record<keyof Usage, (early: number) => number> = {
  megabytes: (early) => 16 + early * 0.1,
  handles: () => 4,
  threads: () => 2,
};

export function usageOf(pid: number): Usage {
  const status = readFileSync(`/proc/${pid}/status`, 'utf8');
  const field = (name: string): number => Number(new RegExp(`^${name}:\\s*(\\d+)`, 'm').exec(status)?.[1]);
  const handles = readdirSync(`/proc/${pid}/fd`).length;
  return { megabytes: Math.round(field('VmRSS') / 1024), handles, threads: field('Threads') };
}

export function freeGigabytes(): number {
  const { bavail, bsize } = statfsSync(tmpdir());
  return (bavail * bsize) / 1e9;
}

/** Compares the median of the samples' second quarter, when the process has warmed up, with that of their last. */
export function judgeGrowth(samples: readonly Usage[]): { figures: Record<string, number>; problems: string[] } {
  const figures: Record<string, number> = {};
  const problems: string[] = [];
  for (const name of Object.keys(SLACK) as (keyof Usage)[]) {
    const values = samples.map((sample) => sample[name]);
    const medianOf = (quarter: number): number => {
      const some = values.slice((quarter * values.length) / 4, ((quarter + 1) * values.length) / 4);
      return some.sort((a, b) => a - b)[some.length >> 1] ?? Number.NaN;
    };
    const [early, late] = [medianOf(1), medianOf(3)];
    Object.assign(figures, { [`${name} early`]: early, [`${name} late`]: late, [`${name} peak`]: Math.max(...values) });
    if (!(late <= early + SLACK[name](early))) problems.push(`The gateway's ${name} grew from ${early} to ${late}`);
  }
  return { figures, problems };
}
