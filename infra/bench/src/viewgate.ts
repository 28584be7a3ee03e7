import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import type { Database } from '@viewgate/stack';
import { stringify } from 'yaml';
import { type Bench, check } from './bench.ts';
import { between, type Instant, type Measurement, now } from './measurement.ts';
import type { Workload } from './workload.ts';

const COMMAND = fileURLToPath(new URL('../../../dist/viewgate.js', import.meta.url));
const USAGE_PROBE = new URL('usage-probe.js', import.meta.url).href;
const LOG_LINES_KEPT = 20;

/** A line of the command's log. */
export interface LogEvent {
  readonly event: string;
  readonly pid: number;
  readonly address?: string;
}

interface Finished extends Measurement {
  /** Of standard output. */
  readonly lines: number;
  /** The process's CPU seconds at each SIGUSR2 that it got. */
  readonly cpuMarks: readonly number[];
}

/** The built command, with a config for one workload. */
export class Viewgate {
  constructor(
    private readonly configFile: string,
    private readonly rows: number,
    private readonly nodeFlags: readonly string[] = [],
  ) {}

  /** Consumes the whole topic, timed from joining the group to the last commit. */
  async ingest(): Promise<Measurement> {
    let joined: Instant | undefined;
    let closed: Instant | undefined;
    const { own } = await this.command(['run', '--until-caught-up'], ({ event }) => {
      if (event === 'joined') joined ??= now();
      if (event === 'block-closed') closed = now();
    });
    if (!joined || !closed) throw new Error('viewgate run logged no "joined" or no "block-closed" event');
    return { ...between(joined, closed, this.rows), own };
  }

  /** Starts `work` when `viewgate run` first logs `event`, and stops the process after it. A hold is a failure. */
  async serve<T>(
    args: readonly string[],
    event: string,
    work: (logged: LogEvent) => Promise<T>,
  ): Promise<[T, Finished]> {
    let working: Promise<T> | undefined;
    let holds = 0;
    const finished = await this.command(['run', ...args], (logged) => {
      if (logged.event === 'held') holds++;
      if (working || logged.event !== event) return;
      working = work(logged);
      void Promise.allSettled([working]).then(() => process.kill(logged.pid, 'SIGTERM'));
    });
    if (!working) throw new Error(`viewgate run logged no "${event}" event`);
    check('the number of holds', holds, 0);
    return [await working, finished];
  }

  /** Times a whole command, start-up included. */
  async command(args: readonly string[], onLog?: (logged: LogEvent) => void): Promise<Finished> {
    const start = now();
    const command = [
      process.execPath,
      ...this.nodeFlags,
      '--import',
      USAGE_PROBE,
      COMMAND,
      '-c',
      this.configFile,
      ...args,
    ];
    // A process inherits the memory peak of the one that forks it, so a small shell stands between.
    const child = spawn('sh', ['-c', '"$@"; exit', 'sh', ...command], {
      detached: true,
      stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
    });
    const [, output, errors, probe] = child.stdio as unknown as [null, Readable, Readable, Readable];
    const log: string[] = [];
    createInterface(errors).on('line', (line) => {
      if (line.startsWith('{')) onLog?.(JSON.parse(line));
      if (log.push(line) > LOG_LINES_KEPT) log.shift();
    });
    const kill = (): boolean => process.kill(-Number(child.pid), 'SIGKILL');
    process.on('exit', kill);
    const [lines, report, [status]] = await Promise.all([countLines(output), text(probe), once(child, 'close')]);
    process.off('exit', kill);
    if (status !== 0) throw new Error(`viewgate ${args.join(' ')} ended with status ${status}:\n${log.join('\n')}`);
    const usages: NodeJS.ResourceUsage[] = report
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line));
    const last = usages.pop() as NodeJS.ResourceUsage;
    const own = { cpuSeconds: cpuSecondsOf(last), peakBytes: last.maxRSS * 1024 };
    return { ...between(start, now(), this.rows), own, lines, cpuMarks: usages.map(cpuSecondsOf) };
  }
}

/** Sets viewgate up as a user would. Every setting is the default, but for the keys given in `stream` and `top`. */
export async function withViewgate<T>(
  bench: Bench,
  workload: Workload,
  work: (viewgate: Viewgate, database: Database) => Promise<T>,
  stream: Record<string, unknown> = {},
  top: Record<string, unknown> = {},
): Promise<T> {
  const topic = stream.topic ?? (await bench.topicOf(workload));
  bench.progress(`running viewgate on ${workload.name}`);
  return bench.withTables(workload, async (database) => {
    const [table, format] = [workload.table, workload.recipe.spelling?.format];
    const config = {
      // A group and a dead-letter topic of its own, because runs share the source topic.
      kafka: { brokers: bench.stack.brokers, group: database.name },
      clickhouse: { url: bench.stack.clickhouse, database: database.name },
      schema_registry: { url: bench.stack.registry },
      http: { port: 0 },
      streams: { bench: { topic, table, format, dead_letter_topic: `${database.name}.dlq`, ...stream } },
      ...top,
    };
    const directory = await mkdtemp(join(tmpdir(), 'viewgate-bench-'));
    try {
      const file = join(directory, 'viewgate.yaml');
      await writeFile(file, stringify(config));
      await new Viewgate(file, workload.rows).command(['prepare', '--yes']);
      return await work(new Viewgate(file, workload.rows, bench.options.nodeFlags), database);
    } finally {
      await rm(directory, { recursive: true });
    }
  });
}

function cpuSecondsOf({ userCPUTime, systemCPUTime }: NodeJS.ResourceUsage): number {
  return (userCPUTime + systemCPUTime) / 1e6;
}

async function countLines(output: AsyncIterable<Buffer>): Promise<number> {
  let lines = 0;
  for await (const chunk of output) {
    for (let at = chunk.indexOf('\n'); at >= 0; at = chunk.indexOf('\n', at + 1)) lines++;
  }
  return lines;
}
