import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { addMetricsRoute } from '@viewgate/console';
import { Gateway } from '@viewgate/gateway';
import { eventually } from '@viewgate/stack/testing';
import { fastify } from 'fastify';
import { expect, test } from 'vitest';
import { Scenario } from '../src/scenario.ts';
import { events, range, STANDARD } from './graphs.ts';

/** Gives a way to scrape a gateway: values by series, without the prefix, the stream and the database. */
function monitored(s: Scenario, { connections, health }) {
  const server = fastify();
  addMetricsRoute(server, connections, new Map([['main', health]]));
  return async () => {
    const { statusCode, body } = await server.inject('/metrics');
    expect(statusCode).toBe(200);
    const short = body.replace(new RegExp(`viewgate_|stream="main",?|${s.db.name}\\.|"`, 'g'), '').replaceAll('{}', '');
    return Object.fromEntries(
      Array.from(short.matchAll(/^([^#].*) (\S+)$/gm), ([, name, value]) => [name, Number(value)]),
    );
  };
}

test('a scrape tells of rows, letters, fields, parts, views and holds', async (t) => {
  const s = await Scenario.create(t, { sql: STANDARD, stream: { views: { b_mv: { on_error: 'ignore' } } } });
  const scrape = monitored(s, await s.start());
  await s.send([...events(range(10), { x: [3], y: [4] }), { id: 10, x: 1, colour: 'red' }, null, '{broken']);
  await eventually(() => expect(s.eventsOf('block-closed')).toHaveLength(1));
  await s.sql('SYSTEM FLUSH LOGS query_views_log');
  const metrics = await scrape();
  expect(metrics).toMatchObject({
    ready: 1,
    records_total: 13,
    rows_total: 11,
    block_rows_sum: 11,
    tombstones_total: 1,
    'unknown_fields_total{field=colour}': 1,
    'missing_fields_total{column=y}': 1,
    'letters_total{stage=decode,view=}': 1,
    'letters_total{stage=view,view=a_mv}': 1,
    'view_lost_blocks_total{view=b_mv}': 1,
    'insert_duration_seconds_count{table=src}': s.eventsOf('insert-sent').length,
    [`lag_records{topic=${s.topic},partition=0}`]: 0,
    'active_parts{table=plain}': 1,
    'active_parts{table=b}': 0,
    'view_duration_seconds{view=plain_mv}': expect.any(Number),
  });

  await s.sql('RENAME TABLE src TO away');
  await s.send(events(range(5)));
  const held = 'hold_seconds{kind=setup,code=table-missing}';
  await eventually(async () => {
    expect(await scrape()).toMatchObject({
      ready: 0,
      [held]: expect.any(Number),
      [`lag_records{topic=${s.topic},partition=0}`]: 5,
    });
  });
  await s.sql('RENAME TABLE away TO src');
  await eventually(async () => expect(Object.keys(await scrape())).not.toContain(held));
});

test('servers that never answer leave a scrape whole', async (t) => {
  const s = await Scenario.create(t, { isPrepared: false });
  const silent = createServer((socket) => t.onTestFinished(() => void socket.destroy())).listen(0, '127.0.0.1');
  t.onTestFinished(() => void silent.close());
  await once(silent, 'listening');
  const address = `127.0.0.1:${(silent.address() as AddressInfo).port}`;
  await s.configure({}, { kafka: { brokers: [address] }, clickhouse: { url: `http://${address}` } });
  const connections = await s.connect();
  const scrape = monitored(s, { connections, health: new Gateway(connections).health.get('main') });
  expect(await scrape()).toMatchObject({
    ready: 0,
    'reading_up{reading=lag}': 0,
    'reading_up{reading=parts}': 0,
    'reading_up{reading=views}': 0,
  });
});
