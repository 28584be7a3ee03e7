import fc from 'fast-check';

/** A column type, with values as a producer's library takes them and as ClickHouse then prints them in JSON. */
export interface Sample {
  column: string;
  values: fc.Arbitrary<{ sent: unknown; stored: unknown }>;
}

export function same(values: fc.Arbitrary<unknown>): Sample['values'] {
  return values.map((value) => ({ sent: value, stored: value }));
}

/** Of every length in bits, and not just the longest. */
function wide(min: bigint, max: bigint): fc.Arbitrary<bigint> {
  const nearSafe = fc.bigInt(-3n, 3n).map((step) => (min < 0n && step % 2n ? -(2n ** 53n) : 2n ** 53n) + step);
  const anySize = fc.tuple(fc.bigInt(min, max), fc.nat(max.toString(2).length)).map(([n, by]) => n >> BigInt(by));
  return fc.oneof(anySize, anySize, fc.constantFrom(min, max), max > 2n ** 54n ? nearSafe : anySize);
}

function integers(column: string, min: bigint, max: bigint): Sample {
  const values = wide(min, max);
  if (max < 2n ** 32n) return { column, values: same(values.map(Number)) };
  return { column, values: values.map((value) => ({ sent: value, stored: String(value) })) };
}

export const LEAVES = {
  bool: { column: 'Bool', values: same(fc.boolean()) },
  int32: integers('Int32', -(2n ** 31n), 2n ** 31n - 1n),
  uint32: integers('UInt32', 0n, 2n ** 32n - 1n),
  int64: integers('Int64', -(2n ** 63n), 2n ** 63n - 1n),
  uint64: integers('UInt64', 0n, 2n ** 64n - 1n),
  // Eighths print the same in single and in double precision.
  float: { column: 'Float32', values: same(fc.integer({ min: -32_767, max: 32_767 }).map((n) => n / 8)) },
  double: { column: 'Float64', values: same(fc.double({ noNaN: true, noDefaultInfinity: true }).map((n) => n + 0)) },
  string: { column: 'String', values: same(fc.string({ unit: 'binary', maxLength: 40 })) },
  bytes: { column: 'String', values: fc.string().map((text) => ({ sent: Buffer.from(text), stored: text })) },
} satisfies Record<string, Sample>;

export function decimalOf(precision: number, scale: number, send: (unscaled: bigint) => unknown): Sample {
  const max = 10n ** BigInt(precision) - 1n;
  const values = wide(-max, max).map((unscaled) => {
    const digits = String(unscaled < 0n ? -unscaled : unscaled).padStart(scale + 1, '0');
    const stored = `${unscaled < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
    return { sent: send(unscaled), stored };
  });
  return { column: `Decimal(${precision}, ${scale})`, values };
}

export function timeOf(scale: number, send: (ticks: bigint, seconds: number, fraction: number) => unknown): Sample {
  const parts = fc.tuple(fc.integer({ min: -2e9, max: 2e9 }), fc.nat(10 ** scale - 1));
  const values = parts.map(([seconds, fraction]) => ({
    sent: send(BigInt(seconds) * 10n ** BigInt(scale) + BigInt(fraction), seconds, fraction),
    stored: `${new Date(seconds * 1000).toISOString().slice(0, 19).replace('T', ' ')}.${String(fraction).padStart(scale, '0')}`,
  }));
  return { column: `DateTime64(${scale}, 'UTC')`, values };
}

export function nullable({ column, values }: Sample): Sample {
  return { column: `Nullable(${column})`, values: fc.oneof(same(fc.constant(null)), values) };
}

export function list({ column, values }: Sample): Sample {
  return {
    column: `Array(${column})`,
    values: fc
      .array(values, { maxLength: 4 })
      .map((items) => ({ sent: items.map(({ sent }) => sent), stored: items.map(({ stored }) => stored) })),
  };
}

function objectOf(members: [string, { sent: unknown; stored: unknown }][]) {
  return {
    sent: Object.fromEntries(members.map(([key, { sent }]) => [key, sent])),
    stored: Object.fromEntries(members.map(([key, { stored }]) => [key, stored])),
  };
}

export function mapOf({ column, values }: Sample, key?: Sample): Sample {
  const keys = key?.values.map(({ stored }) => String(stored)) ?? fc.string({ unit: 'grapheme', maxLength: 5 });
  return {
    column: `Map(${key?.column ?? 'String'}, ${column})`,
    values: fc.array(fc.tuple(keys, values), { maxLength: 3 }).map(objectOf),
  };
}

export function tuple(fields: readonly Sample[]): Sample {
  return {
    column: `Tuple(${columnsOf(fields)})`,
    values: fc
      .tuple(...fields.map(({ values }) => values))
      .map((members) => objectOf(members.map((member, i) => [`f${i}`, member]))),
  };
}

export function columnsOf(fields: Events['fields']): string {
  return fields.map(({ column }, i) => `f${i} ${column}`).join(', ');
}

/** A schema, with a column for each of its fields and another library's writer. */
export interface Events {
  fields: readonly Pick<Sample, 'column'>[];
  values: Sample['values'];
  schema: string;
  write(value: unknown): Buffer;
}

/** Puts a registry header before the parts. */
export function framed(id: number, ...parts: (Buffer | number[])[]): Buffer {
  const header = Buffer.alloc(5);
  header.writeInt32BE(id, 1);
  return Buffer.concat([header, ...parts.map((part) => Buffer.from(part))]);
}
