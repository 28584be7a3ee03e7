import assert from 'node:assert/strict';
import type { DecodedBlock } from '@viewgate/core';
import fc from 'fast-check';
import { splitJson } from '../src/index.ts';
import { JsonScanner } from '../src/json/scanner.ts';
import { Problem } from '../src/types/column.ts';
import { createColumn } from '../src/types/create.ts';
import { StringColumn } from '../src/types/strings.ts';
import { UnfillableType } from '../src/types/type-name.ts';
import { allRows, decode, decoderFor, shapeOf } from './decoding.ts';
import { randomType } from './random-types.ts';

const LIMITS = { nesting: 128, bad_items: 1000 };
const SHAPE = shapeOf({
  i: 'Nullable(Int64)',
  f: 'Float32',
  d: 'Decimal(9, 2)',
  t: "DateTime64(3, 'Europe/Madrid')",
  s: 'String',
  c: 'LowCardinality(String)',
  u: 'UUID',
  m: 'Map(String, Array(Nullable(UInt8)))',
  p: 'Array(Tuple(a String, b Array(UInt8)))',
  'n.a': 'Array(UInt8)',
  'n.b': 'Array(String)',
});
const FLEXIBLE = shapeOf({
  s: 'Variant(Array(UInt8), Date, String)',
  m: 'JSON(k Array(UInt8))',
  p: 'Dynamic',
  i: 'Int8',
});
const MEMBERS = [
  '"i":-12',
  '"f":1.5e3',
  '"d":10.255',
  '"t":"2027-03-04T10:00:00.5+01:00"',
  '"s":"é\\n\\ud83d\\ude00"',
  '"c":"US"',
  '"u":"61f0c404-5cb3-11e7-907b-a6006ad3dba0"',
  '"m":{"k":[1,null],"l":[]}',
  '"p":[{"a":"x","b":[1]},["y",[]]]',
  '"n":[{"a":1,"b":true},{"b":"x","b":"y"}]',
  '"n.a":[1,2]',
  '"x":{"y":false}',
  '"I":null',
  '"p":[["x"],{"b":[2],"b":[3]}]',
];
const GOOD = `{${MEMBERS.slice(0, 10)}}`;
const JSON_PIECES = [...'{}[]",:\\-+.eE0159 \n\t\0\xff', 'null', 'true', '\\u', '\\ud800', '999', '{}', '[]', '"a":'];
const TYPE_PIECES = [..."(),='`\\ -9", 'Array(', 'Nullable(', 'Tuple(', 'Variant(', 'JSON(', 'SKIP ', 'Enum8', 'Point'];

/** Texts with a few stretches replaced. Each character stands for a byte. */
function damaged(texts: fc.Arbitrary<string>, pieces: readonly string[]): fc.Arbitrary<string> {
  const edit = fc.tuple(fc.nat(), fc.nat(3), fc.constantFrom('', ...pieces));
  return fc.tuple(texts, fc.array(edit, { maxLength: 3 })).map(([text, edits]) =>
    edits.reduce((soFar, [place, size, piece]) => {
      const at = place % (soFar.length + 1);
      return soFar.slice(0, at) + piece + soFar.slice(at + size);
    }, text),
  );
}

function bodyOf(block: DecodedBlock, records: readonly number[]): Buffer {
  const rows = block.tables[0]!;
  return Buffer.concat(rows.encode(allRows(rows).filter((row) => records.includes(rows.recordOf(row)))).body);
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The scanner takes what JSON.parse takes, and finds the same value. */
function checkAgainstJsonParse(message: Buffer): void {
  const bytes = Buffer.concat([Buffer.from('['), message, Buffer.from(']1}]"')]);
  const end = message.length + 2;
  const scanner = new JsonScanner(1000);
  const column = new StringColumn(new Problem());
  scanner.open(bytes, end);
  const after = scanner.value(0, column, 0);
  const expected = parsed(bytes.toString('utf8', 0, end));
  assert.equal(after === end, expected !== undefined);
  if (expected === undefined || /\\ud[89a-f]/i.test(message.toString())) return;
  assert.deepEqual(JSON.parse(column.data.bytes.toString('utf8', column.startOf(0), column.endOf(0))), expected);
}

/** Damaged JSON never throws, harms a neighbouring row, goes unaccounted for, or is read otherwise than by JSON.parse. */
export async function fuzzJson(seed: number, runs: number): Promise<void> {
  const event = fc.array(fc.constantFrom(...MEMBERS), { maxLength: 8 }).map((members) => `{${members}}`);
  const events = fc.array(event, { maxLength: 3 });
  const texts = fc.oneof(
    event,
    events.map((list) => `[${list}]`),
    events.map((list) => list.join('\n')),
    fc.json(),
  );
  const messages = damaged(
    texts.map((text) => Buffer.from(text).toString('latin1')),
    JSON_PIECES,
  );
  const subjects = await Promise.all(
    [SHAPE, FLEXIBLE].map(async (shape) => {
      const decoder = await decoderFor(shape, { dedupe: { key: 'c' } });
      return { decoder, clean: bodyOf(await decode(decoder, [GOOD, GOOD]), [0, 1]) };
    }),
  );
  const property = fc.asyncProperty(messages, async (text) => {
    const message = Buffer.from(text, 'latin1');
    checkAgainstJsonParse(message);
    // A leading zero byte is a registry header, which only Kafka records have.
    const spans = splitJson(message.subarray(message[0] === 0 && message.length > 5 ? 5 : 0), LIMITS);
    for (const { decoder, clean } of subjects) {
      const block = await decode(decoder, [GOOD, message, GOOD]);
      const rows = block.tables[0]!;
      assert.deepEqual(bodyOf(block, [0, 2]), clean);
      const items = [...allRows(rows)].slice(1, -1).map((row) => rows.itemOf(row));
      for (const item of items)
        assert.ok(parsed(message.toString('utf8', spans[item]!.start, spans[item]!.end)) || message[0] === 0);
      items.push(...block.rejections.map(({ item }) => item ?? 0));
      assert.deepEqual(
        items.toSorted((left, right) => left - right),
        [...spans.keys()],
      );
      block.release();
    }
  });
  await fc.assert(property, { seed, numRuns: runs });
}

/** A damaged type name gives a column that works, or is refused in words. */
export async function fuzzTypeNames(seed: number, runs: number): Promise<void> {
  const odd = fc.constantFrom("JSON(max_dynamic_paths=8, a.b UInt8, SKIP REGEXP 'x')", 'Array('.repeat(10_000));
  const names = damaged(fc.oneof({ arbitrary: randomType.map(({ name }) => name), weight: 9 }, odd), TYPE_PIECES);
  const property = fc.property(names, (name) => {
    try {
      const column = createColumn(name, {
        problem: new Problem(),
        serverTimezone: 'UTC',
        unit: undefined,
        nesting: 8,
        watch: () => {},
      });
      column.fill();
      assert.equal(column.length, 1);
    } catch (error) {
      if (!(error instanceof UnfillableType)) throw error;
    }
  });
  fc.assert(property, { seed, numRuns: runs });
}
