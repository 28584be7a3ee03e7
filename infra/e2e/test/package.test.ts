// Installs take a while and need the npm registry, so this runs in CI and by `npm run test:package`.
import { cp, mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { freePort } from '@viewgate/stack';
import { eventually } from '@viewgate/stack/testing';
import { execa } from 'execa';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Scenario } from '../src/scenario.ts';
import { events, SOURCE, view } from './graphs.ts';

const ROOT = fileURLToPath(new URL('../../..', import.meta.url));
const NODES = [process.execPath, process.env.VIEWGATE_OTHER_NODE ?? []].flat();
// What npm tells its scripts about this checkout must not reach the installs. Its settings may.
const env = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^(npm_(?!config_)|npm_config_local_prefix|NODE_(ENV|PATH))/.test(name),
  ),
);
const run = (cwd, command, ...args) => execa(command, args, { cwd, env, extendEnv: false });

describe.runIf(process.env.VIEWGATE_TEST_PACKAGE)('the package', () => {
  let home;
  const repository = () => join(home, 'viewgate.git');

  // The working tree as it is now, committed or not.
  beforeAll(async () => {
    home = await mkdtemp(join(tmpdir(), 'viewgate-package-'));
    const git = (...args) => run(ROOT, 'git', `--git-dir=${repository()}`, `--work-tree=${ROOT}`, ...args);
    await run(home, 'git', 'init', '--bare', repository());
    await git('add', '--all');
    await git(
      '-c',
      'user.name=test',
      '-c',
      'user.email=test@example.com',
      '-c',
      'commit.gpgsign=false',
      'commit',
      '-nm',
      'All',
    );
  });
  afterAll(() => rm(home, { recursive: true, force: true }));

  const sources = {
    'a git URL': async () => `git+file://${repository()}`,
    // In a copy, since building again would remove dist/ under the other tests.
    'npm pack': async () => {
      const clone = join(home, 'clone');
      await run(home, 'git', 'clone', repository(), clone);
      await cp(join(ROOT, 'dist'), join(clone, 'dist'), { recursive: true });
      await run(clone, 'npm', 'pkg', 'delete', 'scripts.prepare');
      return join(clone, (await run(clone, 'npm', 'pack', '--silent')).stdout);
    },
  };

  test.concurrent.for(Object.keys(sources))('from %s runs the main job', { timeout: 300_000 }, async (source, t) => {
    const project = join(home, source);
    await mkdir(project);
    await writeFile(join(project, 'package.json'), '{}');
    await run(project, 'npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', await sources[source]());
    const shipped = (file) => readFile(join(project, 'node_modules/viewgate/dist', file), 'utf8');
    expect(JSON.parse(await shipped('viewgate.schema.json'))).toHaveProperty('properties.streams');
    expect(await shipped('THIRD-PARTY-NOTICES.txt')).toMatch(/^kafkajs .*\n+The MIT License/m);
    for (const node of NODES) await runMainJob(t, node, join(project, 'node_modules/.bin/viewgate'));
  });
});

/** Avro, Protobuf, threads and the console each load files of their own, which only a run can show to be there. */
async function runMainJob(t, node, command) {
  const port = await freePort();
  const s = await Scenario.create(t, {
    sql: SOURCE + view('a', 'SELECT id, intDiv(10, x) AS v FROM src'),
    partitions: 2,
    isPrepared: false,
  });
  const fields = ['id', 'x'].map((name) => ({ name, type: 'int' }));
  await writeFile(join(s.directory, 'avro'), JSON.stringify({ type: 'record', name: 'Hit', fields }));
  await writeFile(join(s.directory, 'protobuf'), 'syntax = "proto3"; message Hit { uint32 id = 1; uint32 x = 2; }');
  const stream = (format) => ({ topic: `${s.topic}-${format}`, table: 'src', block: { max_wait: '50ms' }, format });
  const streams = {
    json: { ...stream('json'), topic: s.topic },
    avro: { ...stream('avro'), schema: { file: 'avro' } },
    protobuf: { ...stream('protobuf'), schema: { file: 'protobuf' } },
  };
  await s.configure({}, { streams, http: { port }, workers: 2 });
  const viewgate = (...args) => run(s.directory, node, command, ...args);
  expect(await viewgate('prepare', '--yes')).toMatchObject({ stderr: '' });
  await s.send(events([1, 2], { x: [2] }));
  await s.send([Buffer.of(3 * 2, 1 * 2)], streams.avro.topic);
  await s.send([Buffer.of(8, 4, 16, 1)], streams.protobuf.topic);

  const gateway = viewgate('run');
  gateway.catch(() => undefined);
  t.onTestFinished(() => void gateway.kill('SIGKILL'));
  await eventually(async () =>
    expect([await s.ids('src'), await s.ids('a')]).toEqual([
      [1, 2, 3, 4],
      [1, 3, 4],
    ]),
  );
  const get = async (path) => {
    const response = await fetch(`http://127.0.0.1:${port}/${path}`);
    expect([path, response.status]).toEqual([path, 200]);
    return response.text();
  };
  const assets = Array.from((await get('')).matchAll(/(?:src|href)="([^"]+)"/g), ([, path]) => path);
  expect(assets).toContain('app.js');
  for (const path of [...assets, 'metrics']) expect(await get(path)).not.toBe('');

  gateway.kill('SIGTERM');
  // Node's own warnings would be the only lines that are not JSON.
  expect((await gateway).stderr.split('\n').filter((line) => !line.startsWith('{"level"'))).toEqual([]);
  const { stdout, stderr } = await viewgate('dlq', 'list', '--json');
  expect([JSON.parse(stdout), stderr]).toMatchObject([{ stage: 'view', view: `${s.db.name}.a_mv`, partition: 1 }, '']);
}
