import { randomBytes } from 'node:crypto';
import fc from 'fast-check';
import { compressSync, uncompressSync } from 'lz4-napi';
import { describe, expect, test } from 'vitest';
import { batchFromStored } from '../src/index.ts';
import { decompressLz4 } from '../src/records/codecs/lz4.ts';
import { decompressUsualBlock } from '../src/records/codecs/lz4-block.ts';
import { readRecordSet, releaseUnused } from '../src/records/record-set.ts';
import { maxRecordSize, stampBatch, writeBatch, writeBatchAside } from '../src/records/writer.ts';
import {
  anyFraming,
  anyMessage,
  type BatchSpec,
  buildBatch,
  FRAMINGS,
  type Framing,
  int,
  message,
  recordsOf,
  START,
} from './batches.ts';
import { fuzzRecordBatches } from './fuzz.ts';

const SEEDED = { seed: 20_270_102, numRuns: 200 };
const anyMessages = fc.array(anyMessage, { minLength: 1, maxLength: 12 });
const framings = Object.keys(FRAMINGS) as Framing[];

const valuesOf = (bytes: Buffer[], aborted: [number, number][] = [], offset = 0) => {
  const list = aborted.map(([producer, firstOffset]) => ({ producerId: BigInt(producer), firstOffset }));
  const { batches, nextOffset } = readRecordSet({ ...START, offset }, Buffer.concat(bytes), list);
  return { values: recordsOf(batches).map(({ value }) => String(value)), nextOffset };
};

describe('the reader', () => {
  test('gives back any records, in any codec, with gaps, from any offset', () => {
    const bases = fc.constantFrom(0, 2 ** 31 - 3, 2 ** 32 - 3, 2 ** 52);
    const property = fc.property(
      anyMessages,
      anyFraming,
      bases,
      fc.integer({ min: 1, max: 90 }),
      fc.nat(),
      (messages, framing, base, step, skip) => {
        const deltas = messages.map((_, index) => index * step);
        const offset = base + (skip % (deltas.at(-1)! + 1));
        const set = readRecordSet({ ...START, offset }, buildBatch({ base, messages, deltas, framing }), []);
        const expected = messages.map((each, index) => ({ ...START, ...each, offset: base + deltas[index]! }));
        expect(recordsOf(set.batches)).toEqual(expected.filter((each) => each.offset >= offset));
        expect(set.batches[0]?.firstOffset).toBe(offset);
        expect(set.nextOffset).toBe(base + deltas.at(-1)! + 1);
      },
    );
    fc.assert(property, SEEDED);
  });

  test('leaves a cut batch for the next fetch, wherever the cut is', () => {
    const second = buildBatch({ base: 1, messages: [message('b')] });
    for (let length = 0; length < second.length; length++) {
      const bytes = Buffer.concat([buildBatch({ messages: [message('a')] }), second.subarray(0, length)]);
      expect(readRecordSet(START, bytes, [])).toEqual({ batches: [expect.anything()], nextOffset: 1 });
    }
  });

  test.for([1, 4])('stops at any flipped bit that a checksum covers, among %i batches', (count) => {
    const sound = Array.from({ length: count }, (_, base) => buildBatch({ base, messages: [message('value', 'key')] }));
    for (const [index, batch] of sound.entries()) {
      for (let bit = 17 * 8; bit < batch.length * 8; bit++) {
        const damaged = Buffer.concat(sound);
        damaged[index * batch.length + (bit >> 3)]! ^= 1 << (bit & 7);
        const { batches, nextOffset, fault } = readRecordSet(START, damaged, []);
        expect([batches.length, nextOffset, fault?.kind, fault?.code]).toEqual([
          index,
          index,
          'passing',
          'corrupt-batch',
        ]);
      }
    }
  });

  test('moves past batches that compaction has emptied or shortened', () => {
    expect(valuesOf([buildBatch({ lastDelta: 9 }), buildBatch({ base: 20, lastDelta: 4 })])).toEqual({
      values: [],
      nextOffset: 25,
    });
    expect(valuesOf([buildBatch({ messages: [message('a')], lastDelta: 9 })], [], 5)).toEqual({
      values: [],
      nextOffset: 10,
    });
  });

  test("gives every record the broker's time under LogAppendTime", () => {
    const messages = [1, 5].map((timestamp) => ({ ...message('a'), timestamp }));
    const { batches } = readRecordSet(START, buildBatch({ messages, flags: 0x08, maxTimestamp: 777 }), []);
    expect(recordsOf(batches).map(({ timestamp }) => timestamp)).toEqual([777, 777]);
  });

  test.each([0, 1])('refuses message format v%i by name', (magic) => {
    const old = Buffer.concat([int(0, 8), int(14, 4), int(0, 4), Buffer.of(magic, 0), int(-1, 4), int(-1, 4)]);
    const fault = { kind: 'setup', code: 'old-message-format', message: expect.stringContaining(`v${magic}`) };
    expect(readRecordSet(START, old, []).fault).toMatchObject(fault);
  });

  test('reads lz4 blocks that refer to the block before', () => {
    const value = Buffer.alloc(150_000, randomBytes(5_000));
    const linked = (plain: Buffer) => {
      const pieces: Buffer[] = [Buffer.from('04224d184040c0', 'hex')];
      for (let at = 0; at < plain.length; at += 40_000) {
        const block = compressSync(plain.subarray(at, at + 40_000), plain.subarray(Math.max(at - 65_536, 0), at));
        block.writeUInt32LE(block.length - 4);
        pieces.push(block);
      }
      return Buffer.concat([...pieces, Buffer.alloc(4)]);
    };
    const stored = buildBatch({ messages: [message(value)], flags: 3, editCompressed: linked });
    expect(stored.length).toBeLessThan(10_000);
    expect(recordsOf([batchFromStored(START, stored)])[0]?.value?.equals(value)).toBe(true);
  });

  test('decodes lz4 blocks after damaged ones, and never shows an earlier one through a damaged one', () => {
    const runs = fc.array(fc.tuple(fc.uint8Array({ minLength: 1, maxLength: 60, size: 'max' }), fc.nat(8_000)), {
      maxLength: 8,
    });
    const blockOf = (plain: Buffer) => {
      const block = compressSync(plain);
      block.writeUInt32LE(block.length - 4);
      return block;
    };
    const decode = (block: Buffer) => decompressUsualBlock(block, 0, block.length)?.toString('latin1');
    const earlier = ['a', 'b'].map((letter) => blockOf(Buffer.alloc(65_536, letter)));
    let refusals = 0;
    const property = fc.property(runs, fc.nat(), fc.nat(255), (parts, place, byte) => {
      const plain = Buffer.concat(parts.map(([pattern, size]) => Buffer.alloc(size, pattern)));
      const block = blockOf(plain);
      expect(decode(block)).toBe(plain.toString('latin1'));
      block.fill(
        byte % 2 ? byte : 0,
        4 + (place % (block.length - 4)),
        Math.min(6 + (place % (block.length - 4)), block.length),
      );
      const [first, second] = earlier.map((before) => decode(before) && decode(block));
      expect(first).toBe(second);
      if (first === undefined) refusals++;
      block.writeUInt32LE(65_536);
      try {
        expect([undefined, uncompressSync(block).toString('latin1')]).toContain(first);
      } catch (error) {
        if (first !== undefined) expect(String(error)).toMatch(/0 is not a valid match offset|OffsetZero/);
      }
    });
    fc.assert(property, SEEDED);
    expect(refusals).toBeGreaterThan(10);
  });

  test('reads an lz4 copy from no distance back as zeros, as the reference decoder does', () => {
    const frame = Buffer.from('04224d186040821100000010410000c06162636465666768696a6b6c00000000', 'hex');
    expect(decompressLz4(frame, 100).toString()).toBe('A\0\0\0\0abcdefghijkl');
  });

  test.each([undefined, 100_000, 1 << 20])('reads lz4 blocks of mixed sizes with %s spare bytes', (spare) => {
    const plains = [65_536, 65_537, 10, 300_000, 65_535].map((size) => Buffer.alloc(size, randomBytes(700)));
    const blocks = plains.map((plain) => compressSync(plain));
    for (const block of blocks) block.writeUInt32LE(block.length - 4);
    const frame = Buffer.concat([Buffer.from('04224d18607073', 'hex'), ...blocks, Buffer.alloc(4)]);
    const output = decompressLz4(frame, 1 << 20, spare ? Buffer.alloc(spare) : undefined);
    expect(output.equals(Buffer.concat(plains))).toBe(true);
  });

  test('survives damaged batches', () => {
    const { read, unreadable, refused } = fuzzRecordBatches(1, 2_000);
    expect(Math.min(read, unreadable, refused)).toBeGreaterThan(50);
  });
});

describe('transactions', () => {
  const data = (base: number, producer: number, value: string, key: Buffer | null = null) =>
    buildBatch({ base, producer, flags: 0x10, messages: [message(value, key)] });
  const marker = (base: number, producer: number, type: 'abort' | 'commit') =>
    buildBatch({ base, producer, flags: 0x30, messages: [message(Buffer.alloc(6), int(type === 'abort' ? 0 : 1, 4))] });

  test('hides two aborted transactions that are open at the fetch offset', () => {
    const log = [data(5, 1, 'x'), data(6, 2, 'x'), marker(7, 1, 'abort'), marker(8, 2, 'abort'), data(9, 1, 'kept')];
    expect(
      valuesOf(
        log,
        [
          [1, 0],
          [2, 1],
        ],
        5,
      ),
    ).toEqual({ values: ['kept'], nextOffset: 10 });
  });

  test('does not take a key of four zero bytes for a marker', () => {
    const log = [data(0, 1, 'x', Buffer.alloc(4)), data(1, 1, 'x'), marker(2, 1, 'abort')];
    expect(valuesOf(log, [[1, 0]])).toEqual({ values: [], nextOffset: 3 });
  });

  test('shows just the committed records of any interleaving, from any offset', () => {
    const steps = fc.array(fc.tuple(fc.nat(2), fc.constantFrom('write', 'write', 'abort', 'commit')), {
      maxLength: 30,
      size: 'max',
    });
    const property = fc.property(steps, fc.nat(), (script, skip) => {
      const log: Buffer[] = [];
      const open: number[][] = [[], [], []];
      const committed: number[] = [];
      const aborts: { producer: number; first: number; last: number }[] = [];
      for (const [producer, step] of [...script, [0, 'abort'], [1, 'commit'], [2, 'abort']] as const) {
        const offset = log.length;
        if (step === 'write') open[producer]!.push(offset);
        log.push(step === 'write' ? data(offset, producer, String(offset)) : marker(offset, producer, step));
        if (step === 'write') continue;
        const offsets = open[producer]!.splice(0);
        if (step === 'commit') committed.push(...offsets);
        else if (offsets.length > 0) aborts.push({ producer, first: offsets[0]!, last: offset });
      }
      // The broker lists them in the order of their markers, not of their first offsets.
      const from = skip % log.length;
      const listed = aborts
        .filter(({ last }) => last >= from)
        .map(({ producer, first }): [number, number] => [producer, first]);
      const values = committed
        .filter((offset) => offset >= from)
        .sort((a, b) => a - b)
        .map(String);
      expect(valuesOf(log.slice(from), listed, from)).toEqual({ values, nextOffset: log.length });
    });
    fc.assert(property, SEEDED);
  });
});

describe('an unreadable batch', () => {
  const open = (spec: BatchSpec, limit?: number) => batchFromStored(START, buildBatch(spec), limit).open();

  test.each(framings.filter((framing) => framing !== 'none'))(
    'is one past the limit in %s, and not one at it',
    (framing) => {
      const messages = [message(Buffer.alloc(300_000, 'ab'))];
      const size = buildBatch({ messages }).length - 61;
      expect(open({ messages, framing }, size)).not.toHaveProperty('unreadable');
      expect(open({ messages, framing }, size - 1)).toEqual({
        unreadable: expect.stringContaining(`limit of ${size - 1}`),
      });
    },
  );

  test('is 13 GB of zstd that declares no size', () => {
    const block = (last: number) => Buffer.of(2 | last, 0x00, 0x10, 0);
    const bomb = Buffer.concat([Buffer.from('28b52ffd0058', 'hex'), Buffer.alloc(400_000, block(0)), block(1)]);
    const batch = open({ messages: [message('a')], flags: 4, editCompressed: () => bomb });
    expect(batch).toEqual({ unreadable: expect.stringContaining('limit of 268435456') });
  });

  test.each<[string, BatchSpec]>([
    ['ends after 1 of its 2', { editPlain: (plain) => plain.subarray(0, plain.length / 2) }],
    ['lengths that do not add up', { editPlain: (plain) => plain.subarray(0, -1) }],
    ['lengths that do not add up', { editPlain: (plain) => plain.fill(2, plain.length - 1) }],
    ['does not end after', { editPlain: (plain) => Buffer.concat([plain, plain]) }],
    ['out of order', { deltas: [1, 1] }],
    ['out of order', { lastDelta: 0 }],
    ['codec 6', { flags: 6 }],
  ])('says why: %s', (reason, spec) => {
    const each = message('a');
    expect(open({ messages: [each, each], ...spec })).toEqual({ unreadable: expect.stringContaining(reason) });
  });

  test('comes back from its stored bytes, and from no others', () => {
    const stored = buildBatch({ base: 7, messages: [message('a'), message('b')], framing: 'gzip' });
    const from = { ...START, offset: 8 };
    expect(recordsOf([batchFromStored(from, stored)])).toMatchObject([{ offset: 8, value: Buffer.from('b') }]);
    for (const bytes of [Buffer.alloc(0), stored.subarray(0, -1), Buffer.concat([stored, Buffer.of(0)])]) {
      expect(() => batchFromStored(from, bytes)).toThrow(expect.objectContaining({ code: 'not-a-batch' }));
    }
  });
});

test('batches let go of a response that is mostly waste', () => {
  const response = Buffer.concat([
    buildBatch({ messages: [message('a')] }),
    buildBatch({ base: 1, messages: [message(randomBytes(99_999))] }),
  ]);
  const { batches } = readRecordSet(START, response.subarray(0, -1), []);
  releaseUnused([batches]);
  expect(batches[0]?.stored.buffer.byteLength).toBe(batches[0]?.stored.length);
  expect(recordsOf(batches)).toMatchObject([{ value: Buffer.from('a') }]);
});

describe('the writer', () => {
  const written = (messages: Parameters<typeof writeBatch>[0]) => {
    const batch = writeBatch(messages);
    stampBatch(batch, { id: 7n, epoch: 0 }, 0);
    return batch;
  };

  test('writes what the reader reads, within the size that it promised', () => {
    const property = fc.property(anyMessages, (messages) => {
      const batch = written(messages);
      expect(recordsOf([batchFromStored(START, batch)])).toEqual(
        messages.map((each, offset) => ({ ...START, ...each, offset })),
      );
      expect(batch.length).toBeLessThanOrEqual(messages.reduce((sum, each) => sum + maxRecordSize(each), 61));
      expect(Number(batch.readBigInt64BE(35))).toBe(Math.max(...messages.map(({ timestamp }) => timestamp)));
    });
    fc.assert(property, SEEDED);
  });

  test('sends just the named part of a shared value', () => {
    const bodies = [randomBytes(12_000), randomBytes(12_000)];
    const anyPart = fc.tuple(fc.constantFrom(...bodies), fc.nat(12_000), fc.oneof(fc.nat(200), fc.nat(5000)));
    const property = fc.property(fc.array(anyPart, { minLength: 1, maxLength: 30, size: 'max' }), (parts) => {
      const sent = parts.map(([body, start, size]) => ({
        ...message(body),
        valuePart: { start, end: Math.min(start + size, body.length) },
      }));
      const values = recordsOf([batchFromStored(START, written(sent))]).map(({ value }) => value?.toString('hex'));
      expect(values).toEqual(parts.map(([body, start, size]) => body.toString('hex', start, start + size)));
    });
    fc.assert(property, SEEDED);
  });

  test('writes the same batches aside, while others are written', async () => {
    const lists = [100, 70_000, 300_000, 2_000_000].map((size) => [message(Buffer.alloc(size, randomBytes(900)))]);
    const batches = await Promise.all(lists.map(writeBatchAside));
    expect(batches.map((batch, at) => batch.equals(writeBatch(lists[at]!)))).toEqual([true, true, true, true]);
  });

  test('mixes blocks that compress with blocks that do not', () => {
    const value = Buffer.concat([randomBytes(200_000), Buffer.alloc(2_000_000), randomBytes(70_000)]);
    const batch = written([message(value)]);
    expect(batch.length).toBeLessThan(300_000);
    expect(recordsOf([batchFromStored(START, batch)])[0]?.value?.equals(value)).toBe(true);
  });
});
