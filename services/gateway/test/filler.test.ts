import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { Filler } from '../src/filler.ts';

const PARTITION = { topic: 't', partition: 0 };

/** Of the two records from `firstOffset` on. */
function batchAt(firstOffset, size) {
  const nextOffset = firstOffset + 2;
  const open = () => {
    const cursor = { offset: firstOffset - 1, mark: () => 0, next: () => ++cursor.offset < nextOffset };
    return cursor;
  };
  return { ...PARTITION, firstOffset, nextOffset, size, open };
}

test('a wait for memory reads nothing twice, even after a block that grew old while its first schema loaded', async () => {
  let [hasSchema, isShort] = [false, false];
  const builder = { rows: 0, bytes: 0, appendRun: () => 0, append: ({ offset }) => offset < 2 || hasSchema };
  const loadSchema = async () => {
    await sleep(20);
    hasSchema = true;
  };
  const decoder = { newBlock: () => builder, loadSchema };
  const budget = {
    ownBytes: 2000,
    lentTo: () => 0,
    isCalledIn: () => false,
    lendIfFree: () => !isShort,
    request: ({ grant }) => setImmediate(grant),
  };
  const fetch = async ([{ offset }]) => {
    const batches = [batchAt(0, 10), batchAt(2, 5000)].filter(({ firstOffset }) => firstOffset >= offset);
    return offset < 4 ? [{ ...PARTITION, kind: 'records', batches, nextOffset: 4, endOffset: 5 }] : sleep(1, []);
  };
  const ender = new AbortController();
  const term = {
    closing: ender.signal,
    ending: ender.signal,
    topics: [{ name: 't' }],
    checkpoints: { all: [{ ...PARTITION, offset: 0 }] },
    persist: (_, work) => work(),
    context: {
      kafka: { fetcher: () => ({ fetch, close() {} }) },
      stream: { group: 'g', limits: {}, block: { max_rows: 2, max_bytes: 1e6, min_wait: 0 } },
    },
  };
  const filler = new Filler(term, { budget, decoder: () => decoder, waitMs: () => 1 });
  const fetching = filler.intake.run();
  const next = async () => (await filler.fill(Promise.resolve())).ranges.map(({ offset, end }) => [offset, end]);

  expect(await next()).toEqual([[0, 2]]);
  expect(await next()).toEqual([]);
  isShort = true;
  expect(await next()).toEqual([[2, 4]]);
  ender.abort();
  await fetching;
});
