import { createDecoder, type Decoder, splitJson } from '@viewgate/columns';
import { type StreamConfig, streamSchema } from '@viewgate/core';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Budget, Lease } from '../src/budget.ts';
import { guessSpans } from '../src/guess.ts';
import { Inspector } from '../src/inspector.ts';
import { RecordMaker } from '../src/records.ts';
import { Refusal } from '../src/refusal.ts';
import { isJson, splitEvents, valueOfBadEvent } from '../src/split.ts';

const routes = [{ when: { field: 'id', equals: 0 }, drop: true }];
const stream = streamSchema.parse({ topic: 't', table: 'db.t', routes }) as StreamConfig;
const columns = [{ name: 'id', type: 'UInt8', defaultKind: '', defaultExpression: '' }] as const;
const shape = { name: 'db.t', columns, serverTimezone: 'UTC', sortColumns: [], retentionColumns: [], clockColumns: [] };
const decoderOf = (config: StreamConfig) => createDecoder({ config, table: 'db.t', tables: [shape] });

const object = fc.constantFrom(
  ...['{"id":1}', '{"id":0}', '{"id":256}', '{}', '{\n  "id": 2\n}', '{"id":3,"a":{"b":{}}}'],
  ...['{"id":4,"a":[{"id":5},{"id":6}]}', '{"id":7,"a":"}{"}', '{"id":8,"a":"},{"}'],
);
const debris = fc.constantFrom(
  '[',
  ']',
  '{',
  '}',
  ',',
  '"',
  '7',
  '\n',
  ' ',
  '{"id":',
  '\ufeff',
  '\0\0\0\0\0',
  '[{"id":9}]',
);
const items = fc.array(fc.oneof({ arbitrary: object, weight: 6 }, debris), { maxLength: 8 });
const body = fc
  .tuple(items, fc.constantFrom('', '\n', '\r\n', ',', ',\n '), fc.boolean())
  .map(([list, between, isArray]) => Buffer.from(isArray ? `[${list.join(between)}]` : list.join(between)));

/** Whether the consumer makes a letter of this record. */
function isRejected(decoder: Decoder, bytes: Buffer): boolean {
  const builder = decoder.newBlock();
  const place = { topic: 't', partition: 0, offset: 0, timestamp: 0, keyStart: -1, keyEnd: -1 };
  builder.append({ ...place, bytes, valueStart: 0, valueEnd: bytes.length, headers: () => [] });
  const { rejections, counts, release } = builder.finish();
  expect(builder.rows + rejections.length + counts.dropped).toBe(1);
  release();
  return rejections.length > 0;
}

// With no routes, events are judged in runs.
test.for([stream, { ...stream, routes: [] }])(
  'a body is cut as the decoder cuts it, and each verdict is what a consumer finds: %#',
  async (stream) => {
    const decoder = await decoderOf(stream);
    const check = async (inspector: Inspector, bytes: Buffer) => {
      const spans = splitJson(bytes, stream.limits);
      const inspecting = inspector.inspect(decoder, { body: bytes, headers: {}, lease: new Lease(new Budget(1e9)) });
      if (!spans.some(isJson)) return expect(inspecting).rejects.toBeInstanceOf(Refusal);
      const { events, verdict } = await inspecting;
      const values = spans.map((span) =>
        span.error ? valueOfBadEvent(bytes, span) : bytes.subarray(span.start, span.end),
      );
      expect(
        events.messages.map(({ value, valuePart }) => value?.toString('utf8', valuePart?.start, valuePart?.end)),
      ).toEqual(values.map(String));
      const rejected = values.flatMap((value, index) => (isRejected(decoder, value) ? index : []));
      expect(verdict.rejected.map(({ index }) => index)).toEqual(rejected);
      expect(verdict.accepted).toBe(values.length - rejected.length);
    };
    await fc.assert(
      fc.asyncProperty(fc.array(body, { minLength: 1, maxLength: 3 }), async (bodies) => {
        const inspector = new Inspector(stream, 't', new RecordMaker(stream), 100);
        await Promise.all(bodies.map((bytes) => check(inspector, bytes)));
      }),
      { seed: 1, numRuns: 1_500 },
    );
  },
);

test.for(['{"a":{}}\r\n{"b":1}\n', '{"a":{}}{"b":1}', ' [ {"a":{}} ,\n {"b":1} ] '])('%j needs no scan', (text) => {
  const pieces = guessSpans(Buffer.from(text), 2)?.map(({ start, end }) => text.slice(start, end));
  expect(pieces).toEqual(['{"a":{}}', '{"b":1}']);
});

test('the limit counts events, and not the objects inside them', () => {
  const split = (count: number) => splitEvents(Buffer.from('{"a":[{},{}]}\n'.repeat(count)), stream.limits, 10);
  expect(split(10)).toHaveLength(10);
  expect(() => split(11)).toThrow('more than ingest.events');
});
