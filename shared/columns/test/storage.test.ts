import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ByteTable } from '../src/storage/byte-table.ts';
import { copyShort, LOOP_COPY_LIMIT } from '../src/storage/bytes.ts';
import { decode, decoderFor, shapeOf } from './decoding.ts';

test('a short copy of any size writes its bytes and no others', () => {
  for (let size = 0; size <= LOOP_COPY_LIMIT; size++) {
    const source = Uint8Array.from({ length: size }, (_, at) => at + 1);
    const target = new Uint8Array(size + 16);
    copyShort(new DataView(source.buffer), 0, size, new DataView(target.buffer), 8);
    expect([...target]).toEqual([...new Uint8Array(8), ...source, ...new Uint8Array(8)]);
  }
});

test('a table tells apart strings that differ in any one byte, or in length', () => {
  const texts = Array.from({ length: 41 }, (_, size) => [
    Buffer.alloc(size),
    ...Array.from({ length: size }, (_, at) => Buffer.alloc(size).fill(0x80, at, at + 1)),
  ]).flat();
  const table = new ByteTable();
  for (const _ of ['added', 'found']) {
    expect(texts.map((text) => table.intern(text, 0, text.length))).toEqual([...texts.keys()]);
  }
});

test('some of the rows give the body that they give alone, whether few or many are left out', async () => {
  const decoder = await decoderFor(shapeOf({ id: 'UInt32', small: 'UInt8', text: 'String', list: 'Array(UInt16)' }));
  const messages = Array.from({ length: 200 }, (_, id) =>
    JSON.stringify({ id, small: id, text: 'x'.repeat(id), list: [id, 1].slice(id % 3) }),
  );
  const [all] = (await decode(decoder, messages)).tables;
  const leftOut = fc.oneof(fc.array(fc.nat(199), { maxLength: 6 }), fc.array(fc.nat(199), { minLength: 50 }));
  const property = fc.asyncProperty(leftOut, async (omitted) => {
    const rows = Uint32Array.from(messages.keys()).filter((row) => !omitted.includes(row));
    const alone = await decode(
      decoder,
      Array.from(rows, (row) => messages[row]!),
    );
    const expected = Buffer.concat(alone.tables[0]!.encode(Uint32Array.from(rows.keys())).body);
    expect(Buffer.concat(all!.encode(rows).body).equals(expected)).toBe(true);
    alone.release();
  });
  await fc.assert(property, { seed: 20_270_104, numRuns: 30 });
});
