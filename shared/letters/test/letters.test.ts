import { readFileSync } from 'node:fs';
import { createKafkaClient } from '@viewgate/kafka';
import { stackAddresses, uniqueName } from '@viewgate/stack/testing';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { z } from 'zod';
import { DeadLetterTopic, LetterStore, letterFromJson, letterSchema, letterToJson, Notes } from '../src/index.ts';

const kafka = createKafkaClient({ brokers: stackAddresses().brokers });
afterAll(() => kafka.close());

const bytes = fc
  .oneof(fc.uint8Array({ maxLength: 3000, size: 'max' }), fc.string({ unit: 'binary' }), fc.constant('\uFEFF{}'))
  .map((given) => Buffer.from(given));
const record = fc.record({
  topic: fc.constant('raw'),
  partition: fc.nat(),
  offset: fc.maxSafeNat(),
  timestamp: fc.nat(),
  key: fc.option(bytes),
  value: fc.option(bytes),
  headers: fc.array(fc.record({ key: bytes, value: fc.option(bytes) }), { maxLength: 3 }),
});
const block = 'ab'.repeat(10);
const letterOf = (record, offset = 0) => ({
  id: `${block}-0-${offset}-0123abcd`,
  stream: 's',
  group: 'g.s',
  stage: 'view',
  path: ['d.v'],
  error: { message: 'no' },
  block,
  time: 1e12,
  record,
});
const plain = (offset) =>
  letterOf(
    { topic: 'raw', partition: 0, offset, timestamp: 0, key: null, value: Buffer.from('{}'), headers: [] },
    offset,
  );

async function newStore(config = {}) {
  const topic = new DeadLetterTopic(kafka, uniqueName());
  await topic.create();
  await kafka.alterTopicConfig(topic.name, config);
  return new LetterStore(topic);
}

async function open(store) {
  const letters = [];
  for await (const page of store.open()) letters.push(...page);
  return letters;
}

test('a letter is valid by its schema, and gives back its record byte for byte', () => {
  fc.assert(
    fc.property(record, (original) => {
      const json = letterSchema.parse(JSON.parse(JSON.stringify(letterToJson(letterOf(original)))));
      expect(letterFromJson(json).record).toEqual(original);
    }),
    { seed: 1, numRuns: 60 },
  );
});

test('the published JSON Schema is that of the code', async () => {
  const published = readFileSync(new URL('../../../docs/letter.schema.json', import.meta.url), 'utf8');
  expect(JSON.parse(published)).toEqual(z.toJSONSchema(letterSchema, { io: 'input' }));
});

test('letters and notes larger than a record of the topic come back whole', async () => {
  const store = await newStore({ 'max.message.bytes': '2000' });
  const records = fc.sample(record, { seed: 1, numRuns: 30 });
  await store.write(records.map(letterOf));
  const letters = await open(store);
  expect(letters.filter(({ chunks }) => chunks).length).toBeGreaterThan(5);
  expect(letters.map((letter) => letterFromJson(letter).record)).toEqual(records);

  const note = { ids: letters.flatMap(({ id }) => [id, id, id]) };
  await new Notes(store.topic).put('big:one', note);
  const notes = new Notes(store.topic);
  expect(await notes.read('big:')).toEqual(new Map([['big:one', note]]));
  await notes.remove('big:one');
  expect(await notes.read('big:')).toEqual(new Map());
});

test('a repeat collapses, a withdrawn letter can come again, and a closed one cannot', async () => {
  const store = await newStore();
  const [repeated, withdrawn, back, replayed, discarded] = [0, 1, 2, 3, 4].map(plain);
  await store.write([repeated, withdrawn, back, replayed, discarded]);
  await store.withdraw([withdrawn.id, back.id], 0);
  await store.close([replayed], 'replayed');
  await store.close([discarded], 'discarded');
  await store.write([repeated, back, replayed, discarded]);
  expect((await open(store)).map(({ offset }) => offset)).toEqual([0, 2]);
});

test("other writers' records are passed over, and a later format is refused", async () => {
  const store = await newStore();
  await store.topic.append([{ key: 'theirs', value: Buffer.from('not JSON') }]);
  expect(await open(store)).toEqual([]);
  await store.topic.append([{ key: plain(0).id, value: Buffer.from('{"format":2}') }]);
  await expect(open(store)).rejects.toMatchObject({ code: 'format-unknown' });
});

test('a letter of format 1, as it was first stored, still opens', () => {
  const stored = `{"format":1,"id":"${block}-3-7-0123abcd","stream":"s","group":"g.s","stage":"view","table":"d.t","view":"d.v","path":["d.v"],"error":{"message":"no","code":153},"time":"2027-01-02T03:04:05.006Z","block":"${block}","topic":"raw","partition":3,"offset":7,"timestamp":5,"items":[0],"item_count":2,"key":"/w==","key_encoding":"base64","headers":[{"key":"h","value":null}],"value":"{}"}`;
  expect(letterFromJson(letterSchema.parse(JSON.parse(stored)))).toMatchObject({
    time: Date.UTC(2027, 0, 2, 3, 4, 5, 6),
    items: [0],
    record: {
      partition: 3,
      offset: 7,
      key: Buffer.of(255),
      value: Buffer.from('{}'),
      headers: [{ key: Buffer.from('h'), value: null }],
    },
  });
});
