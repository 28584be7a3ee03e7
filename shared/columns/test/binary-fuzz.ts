import { deepStrictEqual, strictEqual } from 'node:assert';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import fc from 'fast-check';
import type { Decoder } from '../src/index.ts';
import { avroEvents, avroTree } from './avro-samples.ts';
import { type Events, framed } from './binary-samples.ts';
import { decode, decoderFor, shapeOf } from './harness.ts';
import { protobufEvents, protobufTree } from './protobuf-samples.ts';

const RUNS_PER_SCHEMA = 200;
const HUGE_VARINTS = ['feffffff0f', 'ffffffff0f', 'ffffffff07', 'ffffffffffffffffff01', '8080808080808080808080'];

const anyEdit = fc.record({
  at: fc.noBias(fc.nat()),
  remove: fc.constantFrom(0, 1, 1, 1, 1, 4, Number.POSITIVE_INFINITY),
  insert: fc.oneof(
    { weight: 3, arbitrary: fc.uint8Array({ minLength: 1, maxLength: 1 }) },
    fc.uint8Array({ maxLength: 8 }),
    fc.constantFrom(...HUGE_VARINTS.map((hex) => Buffer.from(hex, 'hex'))),
  ),
});

export function fuzzAvro(seed: number, runs: number) {
  return fuzz('avro', fc.oneof(avroEvents, avroEvents, fc.constant(avroTree)), seed, runs);
}

export function fuzzProtobuf(seed: number, runs: number) {
  return fuzz('protobuf', fc.oneof(protobufEvents, protobufEvents, fc.constant(protobufTree)), seed, runs);
}

/** A damaged message, header and all, gives one row or one rejection, and the rows around it do not change by a byte. */
async function fuzz(format: 'avro' | 'protobuf', anyEvents: fc.Arbitrary<Events>, seed: number, runs: number) {
  const counts = { rows: 0, rejections: 0 };
  const registered = { schemaType: format.toUpperCase(), schema: '' };
  const registry = createServer((request, response) => {
    if (request.url === '/schemas/ids/1') response.end(JSON.stringify(registered));
    else response.writeHead(404).end('{"error_code":40403}');
  }).listen(0, '127.0.0.1');
  await once(registry, 'listening');
  const url = `http://127.0.0.1:${(registry.address() as AddressInfo).port}`;
  try {
    for (let done = 0; done < runs; done += RUNS_PER_SCHEMA) {
      const roundSeed = Math.imul(seed, 0x9e3779b1) + done;
      const { fields, values, schema, write } = fc.sample(anyEvents, { seed: roundSeed, numRuns: 1 })[0]!;
      registered.schema = schema;
      const table = shapeOf(Object.fromEntries(fields.map(({ column }, i) => [`f${i}`, column])));
      const decoder = await decoderFor(table, { format }, { url });
      const messages = fc
        .sample(values, { seed: roundSeed, numRuns: 10 })
        .map(({ sent }) => framed(1, format === 'avro' ? [] : [0], write(sent)));
      const anyMessage = fc.constantFrom(...messages);
      const anyEdits = fc.array(anyEdit, { minLength: 1, maxLength: 3 });
      const property = fc.asyncProperty(anyMessage, anyMessage, anyMessage, anyEdits, async (a, b, c, edits) => {
        const victim = edits.reduce((bytes, { at, remove, insert }) => {
          const start = at % (bytes.length + 1);
          return Buffer.concat([bytes.subarray(0, start), insert, bytes.subarray(start + remove)]);
        }, b);
        if (victim.length === 0) return;
        const clean = await outcomeOf(decoder, [a, c]);
        const mixed = await outcomeOf(decoder, [a, victim, c]);
        deepStrictEqual([clean.rows, clean.rejected], [2, []]);
        deepStrictEqual(mixed.rejected, mixed.rows === 3 ? [] : [1]);
        strictEqual(mixed.outerRows, clean.outerRows);
        counts[mixed.rows === 3 ? 'rows' : 'rejections']++;
      });
      await fc.assert(property, { seed: roundSeed, numRuns: Math.min(RUNS_PER_SCHEMA, runs - done) });
    }
  } finally {
    registry.closeAllConnections();
    registry.close();
  }
  return counts;
}

async function outcomeOf(decoder: Decoder, messages: Buffer[]) {
  const block = await decode(decoder, messages);
  const rows = block.tables[0]!;
  const outerRows = Buffer.concat(rows.encode(Uint32Array.of(0, rows.count - 1)).body).toString('hex');
  const outcome = { rows: rows.count, rejected: block.rejections.map(({ record }) => record), outerRows };
  block.release();
  return outcome;
}
