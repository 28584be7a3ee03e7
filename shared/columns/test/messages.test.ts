import { expect, test } from 'vitest';
import { splitJson } from '../src/index.ts';
import { decode, decoderFor, type Input, shapeOf } from './harness.ts';

const SHAPE = shapeOf({ a: 'UInt8', s: 'String' });
const LIMITS = { nesting: 128, bad_items: 1000 };

/** The items that gave rows, and those that were rejected; `whole` for the message. */
async function outcome(message: Input, config: object = {}) {
  const block = await decode(await decoderFor(SHAPE, config), ['{"a":1}', message, '{"a":2}']);
  const rows = block.tables[0]!;
  expect([rows.recordOf(0), rows.recordOf(rows.count - 1)]).toEqual([0, 2]);
  return {
    rows: Array.from({ length: rows.count - 2 }, (_, row) => rows.itemOf(row + 1)),
    rejected: block.rejections.map(({ item }) => item ?? 'whole'),
    message: block.rejections[0]?.message,
  };
}

test.for<[string, number[], (number | string)[]]>([
  ['\ufeff \r\n{"a":1}\n\n', [0], []],
  ['{\n  "a": 1,\n  "s": [\n    {"a": 2}\n  ]\n}', [0], []],
  ['[{"a":1},{"a":300},5,[{"a":1}],null,{"a":2}]', [0, 5], [1, 2, 3, 4]],
  ['[]', [], []],
  ['{"a":1}\r\n\r\n{"a":2}\r{"a":3}{"a":4}\n\ufeff{"a":5}', [0, 1, 2, 3, 4], []],
  ['{"a":1}\n{"a":\n{"a":3}\n{"a":4}', [0, 2, 3], [1]],
  ['{"a":1,\n{"a":2}\n{"s":"cut\n{"a":3}\nnot json\n[INFO] text\n{"a":4}', [1, 3, 6], [0, 2, 4, 5]],
  ['{"a":1} junk\n{"a":2}', [1], [0]],
  ['[{"a":1},{"a":2},x]\n[{"a":3}]', [1], [0]],
  ['{\n  "a": x,\n  "s": [\n    {"a": 2}\n  ]\n}\n{\n  "a": 3\n}', [1], [0]],
  ['{\n  "a": 1,\n  "s": [\n    {"a": 2}\n', [], ['whole']],
  ['[\n{"a":1},\n{"a":300},\n{"a":2}\n', [], ['whole']],
  ['{"s":[\n{"a":1},\n{"a":2}\n]', [], ['whole']],
  ['[{"a":1},{"a":2}', [], ['whole']],
  ['{"a":300,', [], ['whole']],
  ['{"a":1},', [], ['whole']],
  [' ', [], ['whole']],
  ['"text"', [], [0]],
])('%j', async ([message, rows, rejected]) => {
  expect(await outcome(message)).toMatchObject({ rows, rejected });
  const spans = splitJson(Buffer.from(message), LIMITS);
  expect(spans).toHaveLength(rows.length + rejected.length);
  for (const item of rows) {
    expect(JSON.parse(Buffer.from(message).toString('utf8', spans[item]!.start, spans[item]!.end))).toHaveProperty('a');
  }
});

test('a registry header is skipped', async () => {
  expect(await outcome(Buffer.from('\0\0\0\0\x0a{"a":1}'))).toMatchObject({ rows: [0], rejected: [] });
});

test('a letter names the column, or the place of the syntax error', async () => {
  expect((await outcome('{"a":300}')).message).toBe('Column a (UInt8) cannot take the value: it is out of range.');
  expect((await outcome('{"a" 1}')).message).toBe(
    'The message cannot be read as JSON: a colon is missing (at byte 6).',
  );
});

test.for<[string, string, object, RegExp]>([
  ['nesting', `{"s":${'['.repeat(1e6)}`, {}, /deeper than the limit of 128/],
  ['the greatest nesting', `{"x":${'{"x":'.repeat(1e5)}`, { nesting: 1000 }, /deeper than the limit of 1000/],
  ['size', `{"s":"${'x'.repeat(2000)}"}`, { message_size: '1kB' }, /limits.message_size/],
  ['bad items', `[{"a":1},${'1,'.repeat(1e6)}1]`, {}, /More than 1000 items.*not an object/],
  ['broken lines', 'x\n'.repeat(1e6), {}, /More than 1000 items/],
  ['rows', `[${'{"a":1},'.repeat(1e4)}{}]`, { rows_size: '10kB' }, /limits.rows_size/],
])('past the limit on %s, the message is one letter', async ([, message, limits, cause]) => {
  expect(await outcome(message, { limits })).toEqual({
    rows: [],
    rejected: ['whole'],
    message: expect.stringMatching(cause),
  });
});

test('nesting up to the limit is taken', async () => {
  const message = `{"s":${'['.repeat(999)}${']'.repeat(999)}}`;
  expect(await outcome(message, { limits: { nesting: 1000 }, dedupe: { key: 's' } })).toMatchObject({ rows: [0] });
});
