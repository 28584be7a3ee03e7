import { expect, test } from 'vitest';
import { decode, decoderFor, type Input, shapeOf } from './harness.ts';

const TABLES = ['main', 'a', 'b'].map((name) => shapeOf({ ID: 'UInt8' }, { name }));

/** By table, each row as `record.item`. */
async function routed(routes: object[], inputs: Input[], rest: object = {}) {
  const block = await decode(await decoderFor(TABLES, { routes, ...rest }), inputs);
  const tables = block.tables.map((rows) => [
    rows.table,
    Array.from({ length: rows.count }, (_, row) => `${rows.recordOf(row)}.${rows.itemOf(row)}`).join(' '),
  ]);
  const rejected = block.rejections.map(({ record, table }) => `${record}:${table}`).join(' ');
  return {
    ...Object.fromEntries(tables),
    dropped: block.counts.dropped,
    rejected,
    unknown: block.counts.unknownFields.size,
  };
}

test('the first route that matches takes each item', async () => {
  const routes = [
    { when: { field: 'kind', equals: 'audit' }, table: 'a' },
    { when: { field: 'id', one_of: [1, '2'] }, table: 'b' },
    { when: { field: 'meta.path', prefix: '/health' }, drop: true },
    { when: { field: 'kind', exists: false }, drop: true },
  ];
  expect(
    await routed(routes, [
      '[{"id":1,"kind":"\\u0061udit"},{"id":"1"},{"id":1.0},{"id":2},{"id":3,"kind":"x"},{"id":3,"kind":null}]',
      '{"id":3,"kind":"x","meta":{"path":"/healthz"}}',
      '{"id":300,"kind":"audit"}',
      '[{"id":1},{"id":3},{"id":3,"kind":"audit"},',
      '5',
    ]),
  ).toEqual({ a: '0.0', b: '0.1 0.2 0.3', main: '0.4', dropped: 2, rejected: '2:a 3:undefined 4:main', unknown: 0 });
});

test('keys and headers route a record, and drop one whatever it holds', async () => {
  const routes = [
    { when: { header: 'type', equals: 'ping' }, drop: true },
    { when: { key: true, prefix: 'eu-' }, table: 'a' },
    { when: { field: 'id', equals: 2 }, table: 'b' },
    { when: { header: 'type', exists: true }, table: 'a' },
  ];
  const headers = (type: string) => [{ key: Buffer.from('type'), value: Buffer.from(type) }];
  expect(
    await routed(routes, [
      { headers: headers('ping'), value: Buffer.from('not json') },
      { key: Buffer.from('eu-1'), value: Buffer.from('{"id":2}') },
      { key: Buffer.from('eu'), headers: headers('x'), value: Buffer.from('{"id":2}\n{"id":3}') },
      '{"id":3}',
    ]),
  ).toMatchObject({ a: '1.0 2.1', b: '2.0', main: '3.0', dropped: 1, rejected: '' });
});

test('each exploded element is routed by itself', async () => {
  const routes = [{ when: { field: 'kind', equals: true }, table: 'a' }];
  const message = '{"kind":true,"list":[{"id":1},{"id":2,"kind":false}]}';
  expect(await routed(routes, [message], { explode: 'list' })).toMatchObject({ a: '0.0', main: '0.1' });
});
