import { readFileSync } from 'node:fs';
import { availableParallelism, totalmem } from 'node:os';
import type { Config } from '@viewgate/core';

const MB = 1 << 20;
/** Two blocks of the default size, and the fetches behind them. */
const USUAL_MEMORY = 160 * MB;
/** With less than this a worker's blocks are too small for ClickHouse to take them cheaply. */
const BUDGET_A_WORKER = 64 * MB;
/** What a thread takes besides its budget: heap, compiled code, codecs and garbage. */
const COST_OF_A_THREAD = 120 * MB;
/** Threads that work more than this share of their time get help. */
const BUSY = 0.6;

export interface Machine {
  readonly cores: number;
  readonly memory: number;
}

export interface Plan {
  /** The budget, in bytes. */
  readonly memory: number;
  readonly fewestWorkers: number;
  readonly mostWorkers: number;
}

/** What this process may use of the machine. Node 20 counts every core, whatever a container's quota. */
export function readMachine(): Machine {
  const cgroup = (file: string): string[] => {
    try {
      return readFileSync(`/sys/fs/cgroup/${file}`, 'utf8').split(' ');
    } catch {
      return [];
    }
  };
  const [quota, period] = ['cpu.max', 'cpu/cpu.cfs_quota_us', 'cpu/cpu.cfs_period_us'].flatMap(cgroup).map(Number);
  return {
    cores: Math.min(availableParallelism(), quota && period && quota > 0 ? quota / period : Number.POSITIVE_INFINITY),
    memory: Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY),
  };
}

export function planProcess(config: Pick<Config, 'workers' | 'memory' | 'streams'>, machine: Machine): Plan {
  const { workers } = config;
  const largestBlock = Math.max(...config.streams.map(({ block }) => block.max_bytes));
  const wanted = Math.max(USUAL_MEMORY, 2.5 * largestBlock, workers === 'auto' ? 0 : workers * BUDGET_A_WORKER);
  const memory = config.memory ?? Math.min(wanted, Math.floor(machine.memory / 3));
  if (workers !== 'auto') return { memory, fewestWorkers: workers, mostWorkers: workers };
  // Half of the cores stay for the collector, the kernel's networking and HTTP.
  const limits = [machine.cores / 2, memory / BUDGET_A_WORKER, (machine.memory - 1.5 * memory) / COST_OF_A_THREAD];
  return { memory, fewestWorkers: 1, mostWorkers: Math.max(1, Math.floor(Math.min(...limits))) };
}

/**
 * How many threads should run, given the cores' worth of work that they did in each of the last seconds. Every change is
 * a rebalance, so it doubles after two busy seconds, and halves only after a minute that half of them could have done with ease.
 */
export function chooseWorkers(running: number, loads: readonly number[], { fewestWorkers, mostWorkers }: Plan): number {
  const lasted = (seconds: number, test: (load: number) => boolean): boolean =>
    loads.length >= seconds && loads.slice(-seconds).every(test);
  if (lasted(2, (load) => load > BUSY * running)) return Math.min(2 * running, mostWorkers);
  const fewer = Math.max(Math.ceil(running / 2), fewestWorkers);
  return lasted(LOADS_KEPT, (load) => load < (BUSY / 2) * fewer) ? fewer : running;
}

export const LOADS_KEPT = 60;
