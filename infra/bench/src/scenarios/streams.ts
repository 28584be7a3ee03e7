import { readdir, readlink } from 'node:fs/promises';
import { freshName } from '../bench.ts';
import { HITS_COLUMNS, HITS_TABLE, hitsDataset } from '../hits.ts';
import type { Measurement } from '../measurement.ts';
import { BUSY, READY, type Rest, startAndRest } from '../rest.ts';
import { figureOf, memoryTarget, type Scenario } from '../scenario.ts';
import { type Viewgate, withViewgate } from '../viewgate.ts';
import { type Dataset, Workload } from '../workload.ts';

const TABLES = Array.from({ length: 100 }, (_, at) => `hits_${at}`);
const REST: Rest = {
  idleMs: 20_000,
  pollMs: 50,
  patienceSeconds: 60,
  inspect: async (pid) => ({ sockets: await socketsOf(pid) }),
};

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

export const streams: Scenario<'backlog' | 'idle'> = {
  description: '100 streams in one process, each with a table of its own and a fortieth of the rows',
  async measure(bench) {
    const workload = new Workload(bench, { dataset: COPIES, rows: Math.ceil(bench.rows / 40) });
    const shared = { topic: await bench.topicOf(workload), dead_letter_topic: freshName('letters') };
    const top = { streams: Object.fromEntries(TABLES.map((table) => [table, { ...shared, table }])) };
    const work = async (viewgate: Viewgate): Promise<Record<'backlog' | 'idle', Measurement>> => ({
      backlog: { ...(await viewgate.ingest()), rows: workload.rows * TABLES.length },
      idle: await startAndRest(viewgate, REST),
    });
    return withViewgate(bench, workload, work, {}, top);
  },
  targets: ({ backlog, idle }) => [
    memoryTarget('backlog', backlog),
    ...[READY, BUSY, 'sockets'].map((name) => ({ name, value: figureOf(idle, name), met: true })),
  ],
};
