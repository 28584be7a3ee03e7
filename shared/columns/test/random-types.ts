import fc from 'fast-check';

/** JSON text to send, and what ClickHouse's JSON output must then show under `OUTPUT_SETTINGS`. */
export interface Sample {
  readonly json: string;
  readonly shown: unknown;
}

export interface RandomType {
  readonly name: string;
  readonly samples: fc.Arbitrary<Sample>;
}

export const OUTPUT_SETTINGS = {
  default_format: 'JSONCompactEachRow',
  output_format_json_quote_64bit_integers: 1,
  output_format_json_quote_decimals: 1,
  output_format_decimal_trailing_zeros: 1,
};

const NULL: Sample = { json: 'null', shown: null };
const text = fc.oneof(fc.string(), fc.string({ unit: 'binary' }), fc.string({ size: 'large', maxLength: 300 }));

function plain(name: string, values: fc.Arbitrary<unknown>): RandomType {
  return { name, samples: values.map((shown) => ({ json: JSON.stringify(shown), shown })) };
}

function integer(bits: number, signed: boolean): RandomType {
  const min = signed ? -(2n ** BigInt(bits - 1)) : 0n;
  const values = fc.bigInt({ min, max: min + 2n ** BigInt(bits) - 1n });
  const spellings = fc.constantFrom('$', '"$"', '$.0', '$e0');
  const samples = fc.tuple(values, spellings).map(([value, spelling]) => ({
    json: spelling.replace('$', `${value}`),
    shown: bits > 32 ? `${value}` : Number(value),
  }));
  return { name: `${signed ? '' : 'U'}Int${bits}`, samples };
}

function decimal(precision: number, scale: number): RandomType {
  const max = 10n ** BigInt(precision) - 1n;
  const samples = fc.tuple(fc.bigInt({ min: -max, max }), fc.boolean()).map(([value, asExponent]) => {
    const digits = `${value < 0n ? -value : value}`.padStart(scale + 1, '0');
    const shown = `${value < 0n ? '-' : ''}${scale ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}` : digits}`;
    return { json: asExponent ? `${value}e-${scale}` : shown, shown };
  });
  return { name: `Decimal(${precision}, ${scale})`, samples };
}

function dates(from: string, to: string): fc.Arbitrary<Date> {
  return fc.date({ min: new Date(from), max: new Date(to), noInvalidDate: true });
}

function dateTime(name: string, from: string, to: string, size: number): RandomType {
  const samples = fc.tuple(dates(from, to), fc.boolean()).map(([date, asEpoch]) => ({
    json: asEpoch && date.getTime() >= 1e11 ? `${date.getTime()}` : JSON.stringify(date),
    shown: date.toISOString().slice(0, -1).replace('T', ' ').padEnd(size, '0').slice(0, size),
  }));
  return { name, samples };
}

const escaped: RandomType = {
  name: 'String',
  samples: text.map((shown) => ({
    json: `"${shown.replace(/[^a-z]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)}"`,
    shown,
  })),
};

const scalars: fc.Arbitrary<RandomType> = fc.oneof(
  fc.tuple(fc.constantFrom(8, 16, 32, 64, 128, 256), fc.boolean()).map((args) => integer(...args)),
  fc
    .tuple(fc.integer({ min: 1, max: 76 }), fc.nat())
    .map(([precision, scale]) => decimal(precision, scale % (precision + 1))),
  fc.constantFrom(plain('String', text), escaped),
  fc.constantFrom(
    plain(
      'Float64',
      fc.double({ noNaN: true, noDefaultInfinity: true }).map((value) => value + 0),
    ),
    plain(
      'Float32',
      fc.integer({ min: -99_999, max: 99_999 }).map((value) => value / 100),
    ),
    plain('Bool', fc.boolean()),
    plain('FixedString(3)', fc.string({ minLength: 3, maxLength: 3 })),
    plain("Enum8('a' = -1, 'b, (c)' = 5)", fc.constantFrom('a', 'b, (c)')),
    plain('UUID', fc.uuid()),
    plain('IPv4', fc.ipV4()),
    plain(
      'Date',
      dates('1970', '2149-06-06').map((date) => date.toISOString().slice(0, 10)),
    ),
    plain(
      'Date32',
      dates('1900', '2299-12-31').map((date) => date.toISOString().slice(0, 10)),
    ),
    dateTime("DateTime('UTC')", '1970', '2106', 19),
    dateTime("DateTime64(2, 'UTC')", '1900', '2299', 22),
    dateTime("DateTime64(9, 'UTC')", '1900', '2262', 29),
  ),
);

const leaves: fc.Arbitrary<RandomType> = fc
  .tuple(scalars, fc.boolean(), fc.boolean())
  .map(([scalar, isNullable, isCoded]) => {
    const name = isNullable ? `Nullable(${scalar.name})` : scalar.name;
    return {
      name: isCoded && /^(?:String|Fixed|U?Int|Date$)/.test(scalar.name) ? `LowCardinality(${name})` : name,
      samples: isNullable ? fc.oneof(fc.constant(NULL), scalar.samples) : scalar.samples,
    };
  });

function list(parts: readonly Sample[]): Sample {
  return { json: `[${parts.map(({ json }) => json)}]`, shown: parts.map(({ shown }) => shown) };
}

function object(entries: readonly (readonly [string, Sample])[]): Sample {
  return {
    json: `{${entries.map(([key, { json }]) => `${JSON.stringify(key)}: ${json}`)}}`,
    shown: Object.fromEntries(entries.map(([key, { shown }]) => [key, shown])),
  };
}

/** With no nulls, empty objects or dotted names, which the JSON type does not keep. */
const documents = fc.letrec<{ value: unknown; object: unknown }>((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    text,
    fc.boolean(),
    fc.integer().map((n) => n + 0.5),
    fc.array(tie('value'), { maxLength: 3 }),
    tie('object'),
  ),
  object: fc.dictionary(fc.constantFrom('a', 'b', 'é c'), tie('value'), { minKeys: 1, noNullPrototype: true }),
}));

export const randomType: fc.Arbitrary<RandomType> = fc.letrec<{ type: RandomType }>((tie) => ({
  type: fc.oneof(
    { maxDepth: 3 },
    { arbitrary: leaves, weight: 12 },
    {
      arbitrary: tie('type').map(({ name, samples }) => ({
        name: `Array(${name})`,
        samples: fc.array(samples, { maxLength: 3 }).map(list),
      })),
      weight: 3,
    },
    {
      arbitrary: tie('type').map(({ name, samples }) => ({
        name: `Map(LowCardinality(String), ${name})`,
        samples: fc.uniqueArray(fc.tuple(fc.string(), samples), { maxLength: 3, selector: ([key]) => key }).map(object),
      })),
      weight: 2,
    },
    {
      arbitrary: fc.tuple(tie('type'), tie('type')).map(([x, y]) => ({
        name: `Tuple(x ${x.name}, \`y z\` ${y.name})`,
        samples: fc.tuple(x.samples, y.samples).map(([first, second]) =>
          object([
            ['y z', second],
            ['x', first],
          ]),
        ),
      })),
      weight: 2,
    },
    fc.constantFrom(
      plain('JSON', documents.object),
      plain('Dynamic', documents.value),
      plain(
        'Variant(Array(Bool), Int32, String)',
        fc.oneof(fc.array(fc.boolean()), fc.integer(), text, fc.constant(null)),
      ),
    ),
  ),
})).type;
