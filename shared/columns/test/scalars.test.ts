import { isIPv6 } from 'node:net';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { JsonScanner } from '../src/json/scanner.ts';
import { ByteBuffer } from '../src/storage/bytes.ts';
import { Problem } from '../src/types/column.ts';
import { createColumn } from '../src/types/create.ts';

const RUNS = { seed: Number(process.env.SEED ?? 1), numRuns: 10_000 };

/** Gives the RowBinary of a JSON value in that type, or undefined if it is refused. */
function converter(type: string): (json: string) => Buffer | undefined {
  const problem = new Problem();
  const column = createColumn(type, { problem, serverTimezone: 'UTC', unit: undefined, nesting: 8, watch: () => {} });
  const scanner = new JsonScanner(8);
  return (json) => {
    const bytes = Buffer.from(`${json},          `);
    column.truncate(0);
    scanner.open(bytes, bytes.length);
    expect(scanner.value(0, column, 0)).toBe(Buffer.byteLength(json));
    if (problem.take() !== undefined) return undefined;
    const out = new ByteBuffer();
    column.writeRowBinary(out, 0);
    return out.bytes.subarray(0, out.length);
  };
}

const digits = (maxLength: number) =>
  fc.string({ unit: fc.constantFrom(...'00123456789'), minLength: 1, maxLength, size: 'max' });
const whole = fc.tuple(fc.constantFrom('', '-'), digits(21)).map(([sign, text]) => `${sign}${BigInt(text)}`);
const fraction = fc.tuple(fc.oneof(fc.nat(999), whole), digits(19)).map((parts) => parts.join('.'));

test('doubles are those of JavaScript', () => {
  const convert = converter('Float64');
  const printed = fc.bigInt({ min: 0n, max: 2n ** 53n }).map((bits) => `${Number(bits) / 2 ** 45}`);
  const halfway = fc.nat().map((n) => `${2 ** 52 + n}.5`);
  const scaled = fc.tuple(fraction, fc.integer({ min: -340, max: 280 })).map((parts) => parts.join('e'));
  const anySize = fc.double({ noNaN: true, noDefaultInfinity: true }).map(String);
  const texts = fc.oneof(whole, fraction, printed, halfway, scaled, anySize);
  fc.assert(
    fc.property(texts, (text) =>
      [text, `"${text}"`].every((json) => Object.is(convert(json)!.readDoubleLE(), Number(text))),
    ),
    RUNS,
  );
});

test('a single just beside halfway is rounded once, not twice', () => {
  const convert = converter('Float32');
  const property = fc.property(fc.integer({ min: 2 ** 23, max: 2 ** 24 - 2 }), (n) => {
    const rounded = [`${n}.49999999999999999999`, `${n}.5`, `${n}.50000000000000000001`].map((text) =>
      convert(text)!.readFloatLE(),
    );
    expect(rounded).toEqual([n, n + (n % 2), n + 1]);
  });
  fc.assert(property, { ...RUNS, numRuns: 500 });
});

test('64-bit integers keep every digit, or are refused', () => {
  const [signed, unsigned] = [converter('Int64'), converter('UInt64')];
  const nearEdge = fc.tuple(fc.constantFrom(-(2n ** 63n), 2n ** 63n, 2n ** 64n), fc.bigInt(-(2n ** 32n), 2n ** 32n));
  const property = fc.property(
    fc.oneof(
      whole,
      nearEdge.map(([edge, step]) => `${edge + step}`),
    ),
    (text) => {
      const value = BigInt(text);
      expect(signed(text)?.readBigInt64LE()).toBe(BigInt.asIntN(64, value) === value ? value : undefined);
      expect(unsigned(text)?.readBigUInt64LE()).toBe(BigInt.asUintN(64, value) === value ? value : undefined);
    },
  );
  fc.assert(property, RUNS);
});

test('decimals round half away from zero', () => {
  const convert = converter('Decimal(18, 4)');
  const property = fc.property(fraction, (text) => {
    const [before, after] = text.replace('-', '').split('.');
    const size = (BigInt(before! + after!.padEnd(5, '0').slice(0, 5)) + 5n) / 10n;
    expect(convert(text)?.readBigInt64LE()).toBe(size >= 10n ** 18n ? undefined : text.startsWith('-') ? -size : size);
  });
  fc.assert(property, RUNS);
});

test('times are those of Date.parse, also after one of the same minute', () => {
  const convert = converter('DateTime64(3)');
  const dates = fc.date({ min: new Date('1901'), max: new Date('2299'), noInvalidDate: true });
  const endings = fc.array(fc.constantFrom('00Z', '59.999Z', '07.5+05:30', '31-11:00', '60Z', '1', '12.Z'), {
    maxLength: 3,
  });
  const property = fc.property(dates, endings, (date, list) => {
    for (const text of list.map((ending) => date.toISOString().slice(0, 17) + ending)) {
      expect(Number(convert(`"${text}"`)?.readBigInt64LE())).toBe(Date.parse(text));
    }
  });
  fc.assert(property, { ...RUNS, numRuns: 3000 });
});

test('long arrays and maps keep their order, whichever values have escapes or are nested', () => {
  const [asArray, asMap] = [converter('Array(String)'), converter('Map(String, String)')];
  const text = fc.constantFrom('', 'a', 'plain text', 'é', 'line\nbreak');
  const value = fc.oneof({ weight: 30, arbitrary: fc.oneof(text, fc.integer(), fc.boolean()) }, fc.array(fc.nat()));
  const spelled = (count: number, values: unknown[]) => {
    const out = new ByteBuffer();
    out.varint(count);
    for (const each of values) out.string(typeof each === 'string' ? each : JSON.stringify(each));
    return out.bytes.subarray(0, out.length);
  };
  const pairs = fc.array(fc.tuple(text, value), { maxLength: 200, size: 'max' });
  const property = fc.property(pairs, fc.boolean(), fc.constantFrom(',', ' ,\n '), (all, isPlain, comma) => {
    const kept = isPlain ? all.filter((pair) => !/\\|,\[/.test(JSON.stringify(pair))) : all;
    const values = kept.map(([, each]) => each);
    const members = kept.map((pair) => pair.map((part) => JSON.stringify(part)).join(': '));
    expect(asArray(`[${values.map((each) => JSON.stringify(each)).join(comma)}]`)).toEqual(
      spelled(kept.length, values),
    );
    expect(asMap(`{${members.join(comma)}}`)).toEqual(spelled(kept.length, kept.flat()));
  });
  fc.assert(property, { ...RUNS, numRuns: 100 });
});

test('IPv6 addresses are those that Node.js takes', () => {
  const convert = converter('IPv6');
  const pieces = fc.array(fc.constantFrom(':', '::', '1:', 'ab:', 'FFFF', '0', 'g', ':1.2.3.4'), { maxLength: 10 });
  const texts = fc.oneof(
    fc.ipV6(),
    pieces.map((parts) => parts.join('')),
  );
  fc.assert(
    fc.property(texts, (text) => (convert(`"${text}"`) !== undefined) === isIPv6(text)),
    RUNS,
  );
});
