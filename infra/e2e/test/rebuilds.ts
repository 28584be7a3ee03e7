import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { withQuietStreams } from '@viewgate/gateway';
import { rebuild } from '@viewgate/views';
import { execa } from 'execa';
import { Scenario } from '../src/scenario.ts';

const CLI = fileURLToPath(new URL('../../../dist/viewgate.js', import.meta.url));

/** Set VIEWGATE_TEST_CLICKHOUSE to try another server. */
export async function scenario(t, sql, { session = '6s', ...options } = {}) {
  const s = await Scenario.create(t, { sql, clickhouse: process.env.VIEWGATE_TEST_CLICKHOUSE, ...options });
  const kafka = { brokers: JSON.parse(process.env.VIEWGATE_STACK).brokers, group: s.topic, session_timeout: session };
  await s.configure({}, { kafka, log_level: 'debug' });
  return s;
}

/** In this process. `onStep` may throw, which interrupts it there. */
export function withContext(s, work, onStep = () => {}) {
  return s.withStream((_, connections) => {
    const { config, kafka, clickhouse, streams: feeds } = connections;
    connections.listen((_, event) => event.event === 'rebuild-step' && onStep(event.step));
    const pause = (names, during) =>
      withQuietStreams(
        feeds.filter(({ stream }) => names.includes(stream.name)),
        during,
      );
    return work({ config, kafka, clickhouse, feeds, pause });
  });
}

export const backfill = (s, view, request = {}, onStep = undefined) =>
  withContext(s, (context) => rebuild(context, { view: `${s.db.name}.${view}`, ...request }), onStep);

export const swap = (s, view, sql, request = {}, onStep = undefined) =>
  backfill(s, view, { change: { sql }, ...request }, onStep);

export const stopAt = (fatal) => (step) => {
  if (step === fatal) throw new Error('interrupted');
};

export async function sqlFile(s, text) {
  const file = join(s.directory, 'new.sql');
  await writeFile(file, text);
  return file;
}

/** Runs the built command, and kills it as it logs the step. */
export async function killAt(s, step, args) {
  const hook = `import fs from 'node:fs';
    const write = fs.writeSync;
    fs.writeSync = (fd, text, ...rest) =>
      String(text).includes('"step":"${step}"') ? process.kill(process.pid, 'SIGKILL') : write(fd, text, ...rest);`;
  const preload = ['--import', `data:text/javascript,${encodeURIComponent(hook)}`];
  const { signal, all } = await execa(process.execPath, [...preload, CLI, ...args, '-c', s.configFile], {
    reject: false,
    all: true,
  });
  if (signal !== 'SIGKILL') throw new Error(`It never reached ${step}:\n${all.slice(-2000)}`);
}

export const tablesOf = (s) =>
  s.column(
    `SELECT name FROM system.tables WHERE database = currentDatabase() AND name NOT LIKE '.inner%' ORDER BY name`,
  );

/** The lines that one query gives and the other does not, repeats included. */
export async function difference(s, query, reference) {
  const counts = new Map();
  for (const [sign, text] of [
    [1, await s.sql(query)],
    [-1, await s.sql(reference)],
  ]) {
    for (const line of text.split('\n')) counts.set(line, (counts.get(line) ?? 0) + sign);
  }
  return [...counts].filter(([, count]) => count !== 0).slice(0, 10);
}
