import { gzipSync } from 'node:zlib';
import { compress as zstd } from '@bokuweb/zstd-wasm';
import { crc32c } from '@node-rs/crc32';
import { copyRecord, type KafkaRecord, type Message, type RecordBatch } from '@viewgate/core';
import fc from 'fast-check';
import { compressFrameSync } from 'lz4-napi';
import { compressSync as snappy } from 'snappy';

// A slow batch writer that shares nothing with the product's, and can write what ours never does.

export const START = { topic: 't', partition: 0, offset: 0 };

export function int(value: number | bigint, bytes: number): Buffer {
  const wide = Buffer.alloc(8);
  wide.writeBigInt64BE(BigInt(value));
  return wide.subarray(8 - bytes);
}

export function varint(value: number): Buffer {
  let rest = value < 0 ? -2n * BigInt(value) - 1n : 2n * BigInt(value);
  const bytes = [];
  for (; rest > 127n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
  return Buffer.from([...bytes, Number(rest)]);
}

const field = (bytes: Buffer | null) => (bytes ? Buffer.concat([varint(bytes.length), bytes]) : varint(-1));

const halves = (bytes: Buffer) => [bytes.subarray(0, bytes.length >> 1), bytes.subarray(bytes.length >> 1)];

export const FRAMINGS = {
  none: [0, (plain) => plain],
  gzip: [1, (plain) => gzipSync(plain)],
  snappy: [2, (plain) => snappy(plain)],
  xerial: [
    2,
    (plain) =>
      Buffer.concat([
        Buffer.from('82534e41505059000000000100000001', 'hex'),
        ...halves(plain).flatMap((half) => [int(snappy(half).length, 4), snappy(half)]),
      ]),
  ],
  lz4: [3, (plain) => compressFrameSync(plain)],
  lz4Checksummed: [3, (plain) => compressFrameSync(plain, { blockChecksums: true, contentChecksum: true })],
  zstd: [4, (plain) => Buffer.from(zstd(plain, 1))],
  zstdFrames: [4, (plain) => Buffer.concat(halves(plain).map((half) => zstd(half, 1)))],
} satisfies Record<string, [number, (plain: Buffer) => Buffer]>;

export type Framing = keyof typeof FRAMINGS;

export interface BatchSpec {
  base?: number;
  messages?: readonly Message[];
  /** Offset deltas, for gaps. */
  deltas?: readonly number[];
  lastDelta?: number;
  framing?: Framing;
  flags?: number;
  producer?: number;
  maxTimestamp?: number;
  /** Changes the records before they are compressed, or after. */
  editPlain?(plain: Buffer): Buffer;
  editCompressed?(compressed: Buffer): Buffer;
}

export function buildBatch(spec: BatchSpec): Buffer {
  const { messages = [], deltas = messages.map((_, index) => index), framing = 'none' } = spec;
  const firstTime = messages[0]?.timestamp ?? -1;
  const records = messages.map(({ key, value, headers, timestamp }, index) => {
    const head = [Buffer.of(0), varint(timestamp - firstTime), varint(deltas[index]!), field(key), field(value)];
    const tail = headers.flatMap((header) => [field(header.key), field(header.value)]);
    return field(Buffer.concat([...head, varint(headers.length), ...tail]));
  });
  const [codec, compress] = FRAMINGS[framing];
  const plain = Buffer.concat(records);
  const compressed = compress(spec.editPlain?.(plain) ?? plain);
  const batch = Buffer.concat([
    int(spec.base ?? 0, 8),
    Buffer.alloc(8),
    Buffer.of(2, 0, 0, 0, 0),
    int(codec | (spec.flags ?? 0), 2),
    int(spec.lastDelta ?? deltas.at(-1) ?? 0, 4),
    int(firstTime, 8),
    int(spec.maxTimestamp ?? firstTime, 8),
    int(spec.producer ?? -1, 8),
    Buffer.alloc(6),
    int(messages.length, 4),
    spec.editCompressed?.(compressed) ?? compressed,
  ]);
  return seal(batch);
}

/** Makes the length and the checksum right. */
export function seal(batch: Buffer): Buffer {
  batch.writeInt32BE(batch.length - 12, 8);
  batch.writeUInt32BE(crc32c(batch.subarray(21)), 17);
  return batch;
}

export function message(value: string | Buffer | null, key: string | Buffer | null = null): Message {
  const bytes = (text: string | Buffer | null) => (typeof text === 'string' ? Buffer.from(text) : text);
  return { key: bytes(key), value: bytes(value), headers: [], timestamp: Date.now() };
}

export function recordsOf(batches: readonly RecordBatch[]): KafkaRecord[] {
  return batches.flatMap((batch) => {
    const cursor = batch.open();
    if ('unreadable' in cursor) throw new Error(cursor.unreadable);
    const records = [];
    while (cursor.next()) records.push(copyRecord(cursor));
    return records;
  });
}

const anyBytes = fc.oneof(
  fc.uint8Array({ maxLength: 20 }).map((bytes) => Buffer.from(bytes)),
  fc.tuple(fc.nat(300), fc.string({ minLength: 1 })).map(([size, text]) => Buffer.alloc(size, text)),
);

export const anyMessage: fc.Arbitrary<Message> = fc.record(
  {
    key: fc.option(anyBytes),
    value: fc.option(anyBytes),
    headers: fc.array(fc.record({ key: anyBytes, value: fc.option(anyBytes) }, { noNullPrototype: true }), {
      maxLength: 2,
    }),
    timestamp: fc.oneof(fc.integer({ min: -1, max: 200 }), fc.integer({ min: 0, max: 2 ** 50 })),
  },
  { noNullPrototype: true },
);

export const anyFraming = fc.constantFrom(...(Object.keys(FRAMINGS) as Framing[]));
