import assert from 'node:assert/strict';
import fc from 'fast-check';
import { readRecordSet } from '../src/records/record-set.ts';
import { anyFraming, anyMessage, buildBatch, message, recordsOf, START, seal } from './batches.ts';

const anyEdit = fc.record({
  kind: fc.constantFrom('set', 'set', 'insert', 'remove', 'cut'),
  at: fc.nat(),
  byte: fc.oneof(fc.constantFrom(0, 1, 0x7f, 0x80, 0xfe, 0xff), fc.nat(255)),
  repeat: fc.constantFrom(1, 1, 1, 4, 12),
});

type Edit = typeof anyEdit extends fc.Arbitrary<infer Value> ? Value : never;

function damage(bytes: Buffer, edits: readonly Edit[]): Buffer {
  return edits.reduce((damaged, { kind, at, byte, repeat }) => {
    const place = at % (damaged.length + 1);
    const added = Buffer.alloc(kind === 'set' || kind === 'insert' ? repeat : 0, byte);
    const resume = kind === 'cut' ? damaged.length : place + (kind === 'insert' ? 0 : repeat);
    return Buffer.concat([damaged.subarray(0, place), added, damaged.subarray(resume)]);
  }, bytes);
}

/**
 * Damages a batch between two sound ones, mostly with its checksum made right again so that the damage gets through.
 * Throws if the reader throws, shows bytes from outside the batch, or harms a neighbour. Counts what became of them.
 */
export function fuzzRecordBatches(seed: number, runs: number): { read: number; unreadable: number; refused: number } {
  const counts = { read: 0, unreadable: 0, refused: 0 };
  const before = buildBatch({ messages: [message('before')] });
  const after = buildBatch({ base: 2 ** 40, messages: [message('after')] });
  const property = fc.property(
    fc.array(anyMessage, { minLength: 1, maxLength: 5 }),
    anyFraming,
    fc.constantFrom('plain', 'plain', 'compressed', 'compressed', 'header', 'wire'),
    fc.array(anyEdit, { minLength: 1, maxLength: 3 }),
    (messages, framing, layer, edits) => {
      const edit = (bytes: Buffer) => damage(bytes, edits);
      let victim = buildBatch({
        base: 1,
        messages,
        framing,
        editPlain: layer === 'plain' ? edit : undefined,
        editCompressed: layer === 'compressed' ? edit : undefined,
      });
      if (layer === 'header') {
        for (const { at, byte } of edits) victim[21 + (at % 40)] = byte;
        seal(victim);
      }
      if (layer === 'wire') victim = edit(victim);

      const response = Buffer.concat([before, victim, after]);
      const untouched = Buffer.from(response);
      const { batches, fault } = readRecordSet(START, response, [], 2 ** 20);
      if (fault) counts.refused++;
      assert.equal(String(recordsOf(batches.slice(0, 1))[0]?.value), 'before');
      if (layer !== 'wire') assert.equal(String(recordsOf(batches.slice(-1))[0]?.value), 'after');

      for (const batch of batches.filter(({ stored }) => !stored.equals(before) && !stored.equals(after))) {
        const cursor = batch.open();
        counts['unreadable' in cursor ? 'unreadable' : 'read']++;
        if ('unreadable' in cursor) continue;
        const inPlace = cursor.bytes === response;
        const [low, high] = inPlace ? [before.length, response.length - after.length] : [0, cursor.bytes.length];
        const inside = (start: number, end: number) =>
          start === -1
            ? end === -1
            : low <= start && start <= end && end <= (layer === 'wire' ? cursor.bytes.length : high);
        for (let previous = batch.firstOffset - 1; cursor.next(); previous = cursor.offset) {
          assert.ok(previous < cursor.offset && cursor.offset < batch.nextOffset);
          assert.ok(inside(cursor.keyStart, cursor.keyEnd) && inside(cursor.valueStart, cursor.valueEnd));
          assert.ok(Number.isFinite(cursor.timestamp));
          cursor.headers();
        }
      }
      assert.ok(response.equals(untouched));
    },
  );
  fc.assert(property, { seed, numRuns: runs });
  return counts;
}
