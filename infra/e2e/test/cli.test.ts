import { randomBytes } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { freePort } from '@viewgate/stack';
import { eventually } from '@viewgate/stack/testing';
import { describe, expect, test } from 'vitest';
import { Scenario } from '../src/scenario.ts';
import { contents, events, expected, letterList, MEND_A, range, SOURCE, STANDARD } from './graphs.ts';

const lines = (text) =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

describe.concurrent('viewgate', () => {
  test('prepare shows before it applies; run and status tell of a hold by their exit status', async (t) => {
    const s = await Scenario.create(t, { sql: SOURCE, isPrepared: false });
    await s.send(events(range(3)));
    expect(await s.cli('prepare')).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('MODIFY SETTING') });
    expect(await s.cli('run', '--until-caught-up')).toMatchObject({ exitCode: 1, stdout: '' });
    expect(await s.cli('status')).toMatchObject({
      exitCode: 1,
      stdout: expect.stringMatching(/held.*lag 3 .*no-dedup-window.*viewgate prepare/s),
    });
    expect(JSON.parse((await s.cli('prepare', '--yes', '--json')).stdout)).toMatchObject({
      applied: true,
      problems: [],
    });
    expect(await s.cli('run', '--until-caught-up')).toMatchObject({ exitCode: 0 });
    expect(JSON.parse((await s.cli('status', '--json')).stdout)).toMatchObject({
      streams: [{ state: 'stopped', lag: 0, holds: [] }],
    });
    expect(await s.ids('src')).toEqual(range(3));
  });

  test('wrong usage and a wrong config exit with 2', async (t) => {
    const s = await Scenario.create(t, { isPrepared: false });
    expect(await s.cli('dlq', 'list', '--stream', 'mian')).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('"main"'),
    });
    expect(await s.cli('dlq', 'list', '--since', '03/04/2027')).toMatchObject({ exitCode: 2 });
    expect(await s.cli('dlq', 'discard')).toMatchObject({ exitCode: 2 });
    expect(await s.cli('dlq', 'discard', '--stream', 'any')).toMatchObject({
      stderr: expect.stringContaining('--yes'),
    });
    expect(await s.cli('rnu')).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('run') });
    await s.configure({ tabel: 'x' });
    expect(await s.cli('status')).toMatchObject({
      exitCode: 2,
      stderr: expect.stringMatching(/viewgate.yaml:\d+:\d+: .*"table"/),
    });
  });

  test('run serves health, and SIGTERM finishes the block in flight', async (t) => {
    const port = await freePort();
    const s = await Scenario.create(t, { config: { http: { port }, log_level: 'debug' }, isPrepared: false });
    const status = async (path) => (await fetch(`http://127.0.0.1:${port}${path}`)).status;
    const run = s.cli('run');
    await eventually(async () => expect([await status('/healthz'), await status('/readyz')]).toEqual([200, 503]));
    await s.sql(
      `${SOURCE}CREATE MATERIALIZED VIEW slow ENGINE = MergeTree ORDER BY id AS SELECT id FROM src WHERE sleepEachRow(1) = 0`,
    );
    await s.prepare();
    await eventually(async () => expect(await status('/readyz')).toBe(200));
    await s.send(events([1]));
    for await (const line of run.iterable({ from: 'stderr' })) if (line.includes('"block-sealed"')) run.kill('SIGTERM');
    expect(await run).toMatchObject({ exitCode: 0, stderr: expect.stringContaining('"block-closed"') });
    expect(await s.ids('slow')).toEqual([1]);
  });

  test('letters are listed, filtered, shown as text and discarded', async (t) => {
    const s = await Scenario.create(t, { sql: STANDARD });
    await s.send([...events(range(9), { x: [1, 2], y: [3] }), '{"id":9,"x":"\u009b2J\u202e"}']);
    await s.catchUp();
    const offsets = async (...filter) =>
      lines((await s.cli('dlq', 'list', '--json', ...filter)).stdout)
        .map(({ offset }) => offset)
        .sort();
    expect(
      await Promise.all([
        offsets('--view', 'a_mv'),
        offsets('--stage', 'decode'),
        offsets('--code', 'illegal_division', '--since', '1h'),
        offsets('--until', '2020-01-01'),
      ]),
    ).toEqual([[1, 2], [9], [1, 2, 3], []]);
    expect((await s.cli('dlq', 'list')).stdout).toMatch(
      /^2 letters in main: the view \w+\.a_mv threw.*Division by zero.*4 open letters, 3 causes/s,
    );

    const { id } = (await s.letters()).find(({ stage }) => stage === 'decode');
    expect((await s.cli('dlq', 'show', id)).stdout).toContain('{"id":9,"x":"\\u009b2J\\u202e"}');
    expect(await s.cli('dlq', 'discard', id)).toMatchObject({ exitCode: 0, stdout: 'Discarded 1 letter.' });
    expect(await s.cli('dlq', 'show', id)).toMatchObject({ exitCode: 1 });
  });

  test('a dry run writes nothing; two replays at once, and a third, count each row once', async (t) => {
    const s = await Scenario.create(t, { sql: STANDARD });
    const bad = { x: range(30, 5), y: [1] };
    await s.send(events(range(50), bad));
    await s.catchUp();
    await s.sql(MEND_A);
    expect(JSON.parse((await s.cli('dlq', 'replay', '--dry-run', '--json')).stdout)).toMatchObject({
      replayed: 30,
      failed: 1,
    });
    expect(await contents(s)).toEqual(expected(range(50), bad));

    const both = await Promise.all(
      [0, 1].map(() => s.cli('dlq', 'replay', '--view', 'a_mv', '--rate', '20', '--json')),
    );
    expect(both.map(({ stdout }) => JSON.parse(stdout).replayed).sort()).toEqual([0, 30]);
    const [{ id }] = await s.letters();
    expect(await s.cli('dlq', 'replay')).toMatchObject({
      exitCode: 1,
      stdout: expect.stringContaining('1 letter failed again'),
    });
    expect(await contents(s)).toEqual(expected(range(50), { y: [1] }));
    expect(await s.letters()).toMatchObject([{ id, stage: 'view', attempt: expect.any(String) }]);
  });

  test('an export is edited as people save it, and replayed twice', async (t) => {
    const s = await Scenario.create(t, { sql: STANDARD });
    await s.send([
      ...events([0]),
      '{"id":1,"x":"one","y":1}',
      '{"id":2,"x":"two","y":1}',
      '[{"id":3,"x":1,"y":1},{"id":4,"x":"one","y":0}]',
    ]);
    await s.catchUp();
    const file = join(s.directory, 'letters.jsonl');
    await s.cli('dlq', 'export', '--output', file);
    const edited = lines(await readFile(file, 'utf8')).map((letter) => ({
      ...letter,
      value: letter.value.replace('"one"', '1'),
    }));

    await writeFile(file, `${JSON.stringify(edited[0])}\n{"id":`);
    expect(await s.cli('dlq', 'replay', '--from', file)).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('letters.jsonl:2:'),
    });
    await writeFile(
      file,
      `\uFEFF${edited
        .map((letter) => JSON.stringify(letter, null, 2))
        .join('\n\n')
        .replaceAll('\n', '\r\n')}`,
    );
    const replay = async () => JSON.parse((await s.cli('dlq', 'replay', '--from', file, '--json')).stdout);
    expect(await replay()).toMatchObject({ replayed: 2, failed: 1, newLetters: 1 });
    expect(await replay()).toMatchObject({ replayed: 0, failed: 1 });
    expect(await contents(s)).toEqual(expected([0, 1, 3, 4], { y: [4] }));
    expect(await letterList(s)).toEqual(['b_mv 3', 'decode 2']);
  });

  test('a letter keeps key, headers and value byte for byte, past the size of one record', async (t) => {
    const s = await Scenario.create(t, { sql: SOURCE });
    const [key, value] = [Buffer.from([0xff, 0]), randomBytes(990_000)];
    const headers = [
      { key: Buffer.from('h'), value: null },
      { key: Buffer.from('h'), value: Buffer.from('\uFEFFé') },
    ];
    await s.sendMessages([{ key, value, headers }]);
    await s.catchUp();
    const [letter] = lines((await s.cli('dlq', 'list', '--json')).stdout);
    expect(letter).toMatchObject({
      key: '/wA=',
      key_encoding: 'base64',
      headers: [
        { key: 'h', value: null },
        { key: 'h', value: '\uFEFFé' },
      ],
    });
    expect(Buffer.from(letter.value, letter.value_encoding).equals(value)).toBe(true);
  });
});
