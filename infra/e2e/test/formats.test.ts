import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { eventually, stackAddresses, uniqueName } from '@viewgate/stack/testing';
import avro from 'avsc';
import { describe, expect, test } from 'vitest';
import { Scenario } from '../src/scenario.ts';
import { contents, events, expected, letterList, MEND_A, range, SOURCE, STANDARD } from './graphs.ts';

const SCHEMA = { type: 'record', name: 'Event', fields: ['id', 'x', 'y'].map((name) => ({ name, type: 'long' })) };

function framed(id, event) {
  const header = Buffer.alloc(5);
  header.writeInt32BE(id, 1);
  return Buffer.concat([header, avro.Type.forSchema(SCHEMA).toBuffer(event)]);
}

/** Passes requests on to the stack's registry, while `isUp`. */
async function registryBehindSwitch(t) {
  const state = { isUp: false, url: '' };
  const server = createServer(async (request, response) => {
    if (!state.isUp) return response.destroy();
    const answer = await fetch(stackAddresses().registry + request.url);
    response.writeHead(answer.status, { 'content-type': 'application/json' }).end(await answer.text());
  }).listen(0, '127.0.0.1');
  t.onTestFinished(() => void server.close());
  await once(server, 'listening');
  state.url = `http://127.0.0.1:${server.address().port}`;
  return state;
}

describe.concurrent('formats and mapping, end to end', () => {
  test('a registry outage holds with no letter; an unknown id is a letter; an Avro row replays into its view', async (t) => {
    const id = await eventually(async () => {
      const body = JSON.stringify({ schema: JSON.stringify(SCHEMA) });
      const headers = { 'content-type': 'application/vnd.schemaregistry.v1+json' };
      const response = await fetch(`${stackAddresses().registry}/subjects/${uniqueName()}/versions`, {
        method: 'POST',
        headers,
        body,
      });
      expect(response.status).toBe(200);
      return (await response.json()).id;
    });
    const registry = await registryBehindSwitch(t);
    const s = await Scenario.create(t, {
      sql: STANDARD,
      stream: { format: 'avro' },
      config: { schema_registry: { url: registry.url } },
    });
    await s.send([
      ...events(range(5), { x: [2] }).map((event) => framed(id, event)),
      framed(id + 100_000, events([5])[0]),
    ]);
    const { health } = await s.start();
    await eventually(() => expect(health.hold?.message).toContain('registry'));
    expect(await s.letters()).toEqual([]);

    registry.isUp = true;
    await eventually(async () => expect(await contents(s)).toEqual(expected(range(5), { x: [2] })));
    await eventually(async () =>
      expect((await s.letters()).map(({ stage, offset }) => `${stage} ${offset}`).sort()).toEqual([
        'decode 5',
        'view 2',
      ]),
    );
    await s.sql(MEND_A);
    await eventually(async () => expect(await s.replay()).toMatchObject({ unsettled: 0 }));
    expect(await contents(s)).toEqual(expected(range(5)));
  });

  test('a column that is widened while running takes what it refused, and the letter replays', async (t) => {
    const s = await Scenario.create(t, { sql: SOURCE });
    await s.start();
    await s.send([{ id: 1, x: 2 ** 40 }]);
    await eventually(() => expect(s.eventsOf('block-closed')).toHaveLength(1));
    await s.sql('ALTER TABLE src MODIFY COLUMN x UInt64');
    await s.send([{ id: 2, x: 2 ** 41 }]);
    await eventually(() => expect(s.eventsOf('block-closed')).toHaveLength(2));
    expect(await letterList(s)).toEqual(['decode 1']);
    await s.replay();
    expect(await s.column('SELECT x FROM src ORDER BY id')).toEqual([2 ** 40, 2 ** 41]);
  });

  test('of the rows that one message explodes into, just the failing ones are lettered and replayed', async (t) => {
    const s = await Scenario.create(t, { sql: STANDARD, stream: { explode: 'lines' } });
    await s.send([
      {
        y: 1,
        lines: [
          { id: 0, x: 1 },
          { id: 1, x: 0 },
          { id: 2, x: 1 },
        ],
      },
      { y: 1, lines: [{ id: 3, x: 0 }] },
    ]);
    await s.catchUp();
    expect(await contents(s)).toEqual(expected(range(4), { x: [1, 3] }));
    await s.sql(MEND_A);
    await s.replay();
    expect(await contents(s)).toEqual(expected(range(4)));
  });

  test("each routed table has its own views and policy, and a view's letter returns to its table", async (t) => {
    const sql = `${STANDARD}CREATE TABLE audit (id UInt32, x UInt32) ENGINE = MergeTree ORDER BY id;
      CREATE MATERIALIZED VIEW audit_mv ENGINE = MergeTree ORDER BY id AS SELECT id, intDiv(1, x) AS v FROM audit`;
    const stream = {
      routes: [{ when: { field: 'id', one_of: [3, 4] }, table: 'audit' }],
      tables: { audit: { on_view_error: 'reject_row' } },
    };
    const s = await Scenario.create(t, { sql, stream });
    await s.send([events(range(5), { x: [1, 4] })]);
    await s.catchUp();
    expect(await s.ids('audit')).toEqual([3]);
    await s.sql(MEND_A);
    expect(await s.replay()).toMatchObject({ replayed: 1, failed: 1 });
    expect(await contents(s)).toEqual(expected(range(3)));
    expect(await s.ids('audit')).toEqual([3]);
  });

  test('a letter for a whole message takes all the rows that it gives now', async (t) => {
    const s = await Scenario.create(t, { sql: SOURCE });
    await s.send([{ lines: events(range(3)) }]);
    await s.catchUp();
    await s.configure({ explode: 'lines' });
    expect(await s.replay()).toMatchObject({ replayed: 1 });
    expect(await s.ids('src')).toEqual(range(3));
  });

  test('a letter for some items stays open if an edit moves them', async (t) => {
    const s = await Scenario.create(t, { sql: SOURCE });
    await s.send(['[{"id":1},{"id":"two"},{"id":3}]']);
    await s.catchUp();
    const [{ id }] = await s.letters();
    const mend = (ids) => s.replay({ mends: new Map([[id, Buffer.from(JSON.stringify(events(ids)))]]) });
    expect(
      [await mend([2, 3]), await mend([1, 2, 9, 3]), await mend([1, 2, 3])].map(({ replayed }) => replayed),
    ).toEqual([0, 0, 1]);
    expect(await s.ids('src')).toEqual([1, 2, 3]);
  });

  test('two deployments on one topic each see only their own letters', async (t) => {
    const s = await Scenario.create(t, { sql: STANDARD });
    await s.send(events([0, 1], { x: [1] }));
    await s.catchUp();
    await s.sql(MEND_A);
    await s.configure({}, { kafka: { brokers: stackAddresses().brokers, group: uniqueName() } });
    expect(await s.replay()).toMatchObject({ replayed: 0 });
    expect((await s.cli('dlq', 'list')).stdout).toBe('No open letters.');
  });

  test('try shows rows, letters and throwing views, from a file or the topic, and writes nothing', async (t) => {
    const sql = STANDARD.replace(
      'y UInt32)',
      'y UInt32 DEFAULT 7, note Nullable(String), twice UInt64 MATERIALIZED 2 * id)',
    );
    const s = await Scenario.create(t, { sql, isPrepared: false });
    const messages = ['{"id":"4","x":1,"extra":1}', '{"id":5,"x":0}', '{"id":-1}'];
    const file = join(s.directory, 'samples.jsonl');
    await Promise.all([writeFile(file, `\uFEFF${messages.join('\r\n\r\n')}`), s.send(['{"id":0}', ...messages])]);
    const outcomes = [
      { rows: [{ values: { id: '4', x: '1', y: '7', note: null, twice: '8' } }], letters: [] },
      { rows: [{ values: { id: '5' } }], letters: [{ stage: 'view', view: `${s.db.name}.a_mv` }] },
      { rows: [], letters: [{ stage: 'decode', error: { column: 'id' } }] },
    ];
    for (const args of [[file], ['--limit', '3']]) {
      const { exitCode, stdout } = await s.cli('try', '--json', ...args);
      expect([exitCode, JSON.parse(stdout)]).toMatchObject([1, { messages: outcomes, unknownFields: { extra: 1 } }]);
    }
    expect(await contents(s)).toEqual(expected([]));
    expect(await s.kafka.describeTopic(`${s.topic}.dlq`)).toBeUndefined();
  });
});
