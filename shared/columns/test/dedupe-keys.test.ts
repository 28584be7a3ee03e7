import { expect, test } from 'vitest';
import { IDEMPOTENCY_HEADER } from '../src/index.ts';
import { decode, decoderFor, type Input, shapeOf } from './harness.ts';

const NO_KEY = '0'.repeat(32);

async function hashes(dedupe: object, inputs: Input[]): Promise<string[]> {
  const block = await decode(await decoderFor(shapeOf({ n: 'UInt8', ID: 'String' }), { dedupe }), inputs);
  const words = [...block.tables[0]!.keyHashes!].map((word) => word.toString(16).padStart(8, '0'));
  return words.join('').match(/.{32}/g)!;
}

/** For each row, the first row with the same key; -1 if it has none. */
async function groups(dedupe: object, inputs: Input[]): Promise<number[]> {
  const all = await hashes(dedupe, inputs);
  return all.map((hash) => (hash === NO_KEY ? -1 : all.indexOf(hash)));
}

function withHeader(name: string, value: string, message: string): Input {
  return { value: Buffer.from(message), headers: [{ key: Buffer.from(name), value: Buffer.from(value) }] };
}

// Ledgers hold these. They are MurmurHash3 x86_128 of the key's bytes, as Python's mmh3 computes it.
test('hashes never change', async () => {
  expect(await hashes({ key: 'id' }, ['{"id":42}', '{"id":"61f0c404-5cb3-11e7-907b-a6006ad3dba0"}'])).toEqual([
    '2ac993f64c6b0a484c6b0a484c6b0a48',
    '1c437046c8c2cce851e168459e455ba5',
  ]);
  expect(await hashes({ header: 'h' }, [withHeader('h', 'eleven-long', '{"n":1}')])).toEqual([
    '54391d66e1adf014f52401697ed03fb6',
  ]);
});

test('spellings of a key are alike, and a row without one has none', async () => {
  const keys = [
    '42',
    '"42"',
    '"4\\u0032"',
    '"042"',
    '9007199254740993',
    '"9007199254740993"',
    '9007199254740992',
    'null',
    '""',
  ];
  const inputs = ['{"n":300,"id":1}', ...keys.map((key) => `{"id":${key}}`), '{"n":1}', '[{"id":5},x'];
  expect(await groups({ key: 'id' }, inputs)).toEqual([0, 0, 0, 3, 4, 4, 6, -1, -1, -1]);
});

test('the parts of a key do not run together', async () => {
  const inputs = [
    '{"n":1,"a":"x","b":{"c":"yz"}}',
    '{"n":2,"b":{"c":"yz"},"a":"x"}',
    '{"n":1,"a":"xy","b":{"c":"z"}}',
    '{"n":1,"a":"x"}',
  ];
  expect(await groups({ key: ['a', 'b.c'] }, inputs)).toEqual([0, 0, 2, -1]);
});

test("a header is a key for each item, and a request's key stands in for a missing one", async () => {
  const two = '[{"n":1},{"n":1}]';
  expect(await groups({ header: 'h' }, [withHeader('h', 'k', two), withHeader('h', 'k', two), two])).toEqual([
    0, 1, 0, 1, -1, -1,
  ]);
  const request = (key: string) => withHeader(IDEMPOTENCY_HEADER, key, '[{"n":1},{"id":"k"}]');
  expect(await groups({ key: 'id' }, [request('k'), request('k'), request('other')])).toEqual([0, 1, 0, 1, 4, 1]);
});
