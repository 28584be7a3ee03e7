import { createKafkaClient } from '@viewgate/kafka';
import { stackAddresses, uniqueName } from '@viewgate/stack/testing';
import { expect, test } from 'vitest';
import { DeadLetterTopic, LetterIndex, LetterStore, matches, Notes } from '../src/index.ts';

const block = 'ab'.repeat(10);
const letter = (offset, column, more = {}, value = '{}') => ({
  id: `${block}-0-${offset}-0123abcd`,
  stream: 's',
  group: 'g.s',
  stage: 'decode',
  path: [],
  error: { message: `no ${offset}`, column },
  block,
  time: 1e12,
  record: { topic: 'raw', partition: 0, offset, timestamp: 0, key: null, value: Buffer.from(value), headers: [] },
  ...more,
});

test('the index follows the topic, and agrees with a full reading', async ({ onTestFinished }) => {
  const kafka = createKafkaClient({ brokers: stackAddresses().brokers });
  onTestFinished(() => kafka.close());
  const store = new LetterStore(new DeadLetterTopic(kafka, uniqueName()));
  await store.topic.create();
  const index = new LetterIndex(store, 'g.s');
  const counts = async () => {
    await index.update();
    return index.causes.list().map(({ sample, count }) => [sample.error.column, count]);
  };

  const large = 'x'.repeat(1_000_000);
  await store.write([0, 1, 2, 3, 4, 5].map((offset) => letter(offset, 'a')));
  await store.write([letter(6, 'b', {}, large), letter(7, 'a', { group: 'other' })]);
  expect(await counts()).toEqual([
    ['a', 6],
    ['b', 1],
  ]);

  await store.close([letter(0)], 'replayed');
  await store.withdraw([letter(1).id], 0);
  // A late copy of a closed letter, and one that failed again in another way.
  await store.write([letter(0, 'a'), letter(2, 'b')]);
  await new Notes(store.topic).put('audit', { large });
  expect(await counts()).toEqual([
    ['a', 3],
    ['b', 2],
  ]);

  const [{ id: cause }] = index.causes.list();
  const first = await index.page(cause, 2);
  const second = await index.page(cause, 2, first.next);
  const all = [];
  for await (const page of store.open()) all.push(...page.filter((each) => matches(each, { group: 'g.s', cause })));
  expect(all.map(({ offset }) => offset)).toEqual([3, 4, 5]);
  expect([...first.letters, ...second.letters, second.next]).toEqual([...all.reverse(), undefined]);
  expect(await index.letter(letter(0).id)).toBeUndefined();
  expect((await index.letter(letter(6).id)).value === large).toBe(true);
  expect((await index.note('audit')).large === large).toBe(true);

  const small = new LetterIndex(store, 'g.s', 4);
  await small.update();
  expect(small.unlisted).toBeGreaterThan(0);
  expect(small.causes.list().reduce((sum, { count }) => sum + count, 0)).toBeLessThanOrEqual(4);
});
