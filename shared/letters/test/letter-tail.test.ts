import { createKafkaClient } from '@viewgate/kafka';
import { stackAddresses, uniqueName } from '@viewgate/stack/testing';
import fc from 'fast-check';
import { afterAll, expect, test, vi } from 'vitest';
import { DeadLetterTopic, LetterStore, LetterTail, Notes } from '../src/index.ts';

const kafka = createKafkaClient({ brokers: stackAddresses().brokers });
afterAll(() => kafka.close());

const block = 'ab'.repeat(10);
const idOf = (offset) => `${block}-0-${offset}-0123abcd`;
const letterOf = (offset, value = '{}') => ({
  ...{
    id: idOf(offset),
    stream: 's',
    group: 'g.s',
    stage: 'decode',
    path: [],
    error: { message: 'no' },
    block,
    time: 1,
  },
  record: { topic: 'raw', partition: 0, offset, timestamp: 0, key: null, value: Buffer.from(value), headers: [] },
});

async function follow(most) {
  const topic = new DeadLetterTopic(kafka, uniqueName());
  await kafka.createTopic(topic.name, { partitions: 1, config: { 'max.message.bytes': '2000' } });
  const tail = new LetterTail({ keep: (letter) => letter, notes: ['replay:'], most: { bytes: 1e6, ...most } });
  const update = async () => tail.update(topic, await topic.offsetAt('latest'));
  return { topic, tail, update, store: new LetterStore(topic) };
}

test('agrees with a reading of the whole topic after every step, also once it has overflowed', async () => {
  const { topic, tail, update, store } = await follow({ letters: 3, ids: 100 });
  const scan = vi.spyOn(topic, 'scan');
  const seen = new Set();
  const step = fc.tuple(
    fc.constantFrom('write', 'write', 'write', 'large', 'withdraw', 'withdraw', 'replayed'),
    fc.nat(4),
  );
  for (const [at, [action, near]] of fc.sample(fc.noBias(step), { seed: 3, numRuns: 60 }).entries()) {
    const offset = near + Math.floor(at / 12);
    if (action === 'withdraw') await store.withdraw([idOf(offset)], 0);
    else if (action === 'replayed') await store.close([{ id: idOf(offset) }], 'replayed');
    else await store.write([letterOf(offset, String(at).repeat(action === 'large' ? 3000 : 1))]);
    const { next } = tail;
    scan.mockClear();
    await update();
    expect(scan.mock.calls[0]![0]).toBe(next);
    const open = new Map();
    for await (const page of store.open()) for (const letter of page) open.set(letter.id, letter);
    expect(tail.isPartial).toBe(open.size > 3);
    if (!tail.isPartial) expect(tail.undelivered).toEqual(open);
    else seen.add('overflowed');
    if (!tail.isPartial && seen.size > 0) seen.add('recovered');
  }
  expect([...seen]).toEqual(['overflowed', 'recovered']);
});

test('holds discarded letters and the notes asked for, and stops at its limit of ids', async () => {
  const { topic, tail, update, store } = await follow({ letters: 3, ids: 5 });
  const notes = new Notes(topic);
  await store.write([letterOf(0)]);
  await store.close([{ id: idOf(0) }], 'discarded');
  await notes.put('replay:g', 'x'.repeat(5000));
  await update();
  const { changes } = tail;
  await notes.put('auditor:g', 1);
  await update();
  expect([[...tail.undelivered.keys()], [...tail.discarded], tail.changes]).toEqual([[idOf(0)], [idOf(0)], changes]);
  expect([...tail.notes]).toEqual([['replay:g', 'x'.repeat(5000)]]);
  await notes.remove('replay:g');
  for (let offset = 1; offset < 12; offset++) await store.write([letterOf(offset)]);
  await update();
  expect([tail.notes.size, tail.isSwamped, tail.undelivered.size]).toEqual([0, true, 3]);
});
