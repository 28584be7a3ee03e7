import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readRecordSet } from '../src/records/record-set.ts';
import { joinSmallBatches } from '../src/records/small-batches.ts';
import { anyFraming, anyMessage, type BatchSpec, buildBatch, message, recordsOf, START } from './batches.ts';

const LOG_APPEND_TIME = 0x08;

const batchesOf = (specs: BatchSpec[], offset = 0) =>
  readRecordSet({ ...START, offset }, Buffer.concat(specs.map(buildBatch)), []).batches;
const singles = (count: number, rest: BatchSpec = {}) =>
  Array.from({ length: count }, (_, base): BatchSpec => ({ base, messages: [message(`{"n":${base}}`)], ...rest }));

test('joined batches give the same records, whatever their codecs, gaps and times', () => {
  const anySpec = fc.record({
    messages: fc.array(anyMessage, { minLength: 1, maxLength: 4 }),
    framing: anyFraming,
    gap: fc.constantFrom(0, 0, 0, 0, 5, 2 ** 31 - 3),
    flags: fc.constantFrom(0, 0, LOG_APPEND_TIME),
    maxTimestamp: fc.constantFrom(777, 2 ** 60, -(2 ** 52) + 1),
  });
  const property = fc.property(fc.array(anySpec, { minLength: 1, maxLength: 12 }), fc.nat(3), (specs, offset) => {
    let next = 0;
    const placed = specs.map((spec) => {
      const base = next;
      next += spec.messages.length + spec.gap;
      return { ...spec, base };
    });
    const sent = batchesOf(placed, offset);
    const joined = joinSmallBatches(sent);
    expect(recordsOf(joined)).toEqual(recordsOf(sent));
    expect([joined[0]?.firstOffset, joined.at(-1)?.nextOffset]).toEqual([
      sent[0]?.firstOffset,
      sent.at(-1)?.nextOffset,
    ]);
  });
  fc.assert(property, { seed: 20_270_104, numRuns: 60 });
});

test('thousands of batches of one become a few', () => {
  const sent = batchesOf(singles(3000, { messages: [message('x'.repeat(200))] }));
  const joined = joinSmallBatches(sent);
  expect(joined).toHaveLength(3);
  expect(recordsOf(joined).map(({ offset }) => offset)).toEqual(sent.map(({ firstOffset }) => firstOffset));
});

test.for<[string, BatchSpec]>([
  ['is unreadable', { editPlain: (plain) => plain.subarray(1) }],
  ['unpacks to many times its size', { messages: [message('x'.repeat(20_000))], framing: 'lz4' }],
  ['is slow to unpack', { framing: 'gzip' }],
  ['is large', { messages: [message('x'.repeat(3000))] }],
])('a batch that %s stays as the broker sent it', ([, odd]) => {
  const sent = batchesOf(singles(5).map((spec, index) => (index === 2 ? { ...spec, ...odd } : spec)));
  const joined = joinSmallBatches(sent);
  expect(joined.map(({ firstOffset, nextOffset }) => `${firstOffset}-${nextOffset}`)).toEqual(['0-2', '2-3', '3-5']);
  expect(joined[1]).toBe(sent[2]);
});
