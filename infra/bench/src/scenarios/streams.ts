import { readdir, readlink } from 'node:fs/promises';
import { setTimeout } from 'node:timers/promises';
import { freshName } from '../bench.ts';
import { HITS_COLUMNS, HITS_TABLE, hitsDataset } from '../hits.ts';
import { between, type Measurement, now } from '../measurement.ts';
import { figureOf, memoryTarget, type Scenario } from '../scenario.ts';
import { type LogEvent, type Viewgate, withViewgate } from '../viewgate.ts';
import { type Dataset, Workload } from '../workload.ts';

const TABLES = Array.from({ length: 100 }, (_, at) => `hits_${at}`);
const SETTLE_MS = 5_000;
const IDLE_MS = 20_000;
const PATIENCE_SECONDS = 60;
const READY = 'seconds until ready';
const BUSY = '% of a core';

const EVERY_TABLE = "merge('^hits_')";
const COPIES: Dataset = {
  ...hitsDataset(),
  schema: TABLES.map((table) => HITS_TABLE.replace('TABLE hits', `TABLE ${table}`)).join(''),
  figures: {
    all_rows: { actual: `SELECT count() FROM ${EVERY_TABLE}`, expected: `count() * ${TABLES.length}` },
    all_checksum: {
      actual: `SELECT sum(cityHash64(${HITS_COLUMNS})) FROM ${EVERY_TABLE}`,
      expected: `sum(cityHash64(${HITS_COLUMNS})) * ${TABLES.length}`,
    },
  },
};

/** Only Linux tells. */
async function socketsOf(pid: number): Promise<number> {
  const files = await readdir(`/proc/${pid}/fd`).catch(() => []);
  const targets = await Promise.all(files.map((file) => readlink(`/proc/${pid}/fd/${file}`).catch(() => '')));
  return targets.filter((target) => target.startsWith('socket:')).length || Number.NaN;
}

async function rest(viewgate: Viewgate): Promise<Measurement> {
  const started = now().seconds;
  const watch = async ({ pid, address }: LogEvent): Promise<Measurement> => {
    while (!(await fetch(`${address}/readyz`)).ok) {
      if (now().seconds - started > PATIENCE_SECONDS) throw new Error('viewgate did not become ready');
      await setTimeout(50);
    }
    const ready = now().seconds - started;
    await setTimeout(SETTLE_MS);
    const start = now();
    process.kill(pid, 'SIGUSR2');
    await setTimeout(IDLE_MS);
    process.kill(pid, 'SIGUSR2');
    return { ...between(start, now(), 0), figures: { [READY]: ready, sockets: await socketsOf(pid) } };
  };
  const [idle, { own, cpuMarks }] = await viewgate.serve([], 'listening', watch);
  const [before = Number.NaN, after = Number.NaN] = cpuMarks;
  return { ...idle, own, figures: { ...idle.figures, [BUSY]: (100 * (after - before)) / idle.seconds } };
}

export const streams: Scenario<'backlog' | 'idle'> = {
  description: '100 streams in one process, each with a table of its own and a fortieth of the rows',
  async measure(bench) {
    const workload = new Workload(bench, { dataset: COPIES, rows: Math.ceil(bench.rows / 40) });
    const shared = { topic: await bench.topicOf(workload), dead_letter_topic: freshName('letters') };
    const top = { streams: Object.fromEntries(TABLES.map((table) => [table, { ...shared, table }])) };
    const work = async (viewgate: Viewgate): Promise<Record<'backlog' | 'idle', Measurement>> => ({
      backlog: { ...(await viewgate.ingest()), rows: workload.rows * TABLES.length },
      idle: await rest(viewgate),
    });
    return withViewgate(bench, workload, work, {}, top);
  },
  targets: ({ backlog, idle }) => [
    memoryTarget('backlog', backlog),
    ...[READY, BUSY, 'sockets'].map((name) => ({ name, value: figureOf(idle, name), met: true })),
  ],
};
