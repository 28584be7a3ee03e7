import { contentOf, type Dataset } from '../workload.ts';

/** The expression makes a value from the row's `number`. */
type Column = readonly [name: string, type: string, expression: string];

const WORDS = `the request from user was sent to queue after retry with status timeout while reading order payment
  failed because upstream closed connection cache miss for key session expired at gateway zone job took just`;
/** A megabyte of words, too long for a compressor to find one excerpt in another. */
const PROSE = `(WITH splitByWhitespace('${WORDS}') AS words SELECT arrayStringConcat(groupArray(word), ' ') FROM (
  SELECT if(number % 7 = 0, toString(cityHash64(number) % 100000), words[1 + cityHash64(number) % length(words)]) AS word
  FROM numbers(200000)))`;

const below = (limit: number, ...seeds: (number | string)[]): string => `(cityHash64(number, ${seeds}) % ${limit})`;
const prose = (bytes: number, seed: number): string => `substring(${PROSE}, 1 + ${below(900_000, seed)}, ${bytes})`;
const label = (prefix: string, kinds: number, ...seeds: (number | string)[]): string =>
  `concat('${prefix}', toString(${below(kinds, ...seeds)}))`;
const listOf = (most: number, seed: number, element: string): string =>
  `arrayMap(i -> ${element}, range(1 + ${below(most, seed)}))`;
const numbered = (count: number, column: (n: number) => Column): Column[] =>
  Array.from({ length: count }, (_, n) => column(n));

const TS: Column = [
  'ts',
  "DateTime64(3, 'UTC')",
  "fromUnixTimestamp64Milli(1798761600000 + intDiv(number, 20), 'UTC')",
];
const TENANT: Column = ['tenant', 'UInt32', below(500, 1000)];

/** One table with no views, sorted by its second column and then its first. */
function datasetOf(table: string, columns: readonly Column[]): Dataset {
  const names = columns.map(([name]) => name);
  const values = columns.map(([name, type, expression]) => `CAST(${expression} AS ${type}) AS ${name}`);
  const hashed = columns.map(([name, type]) => (type === 'JSON' ? `toJSONString(${name})` : name));
  return {
    table,
    schema: `CREATE TABLE ${table} (\n${columns.map(([name, type]) => `    ${name} ${type}`).join(',\n')}
) ENGINE = MergeTree ORDER BY (${names[1]}, ${names[0]});\n`,
    source: `SELECT ${values.join(', ')} FROM numbers({first:UInt64}, {rows:UInt64})`,
    figures: contentOf(table, hashed.join()),
  };
}

export const NARROW: Dataset = datasetOf('narrow', [
  TS,
  TENANT,
  ['user_id', 'UInt64', below(2_000_000, 1)],
  ['action', 'LowCardinality(String)', label('action-', 20, 2)],
  ['amount', 'Int32', `${below(20_000, 3)} - 10000`],
]);

export const WIDE: Dataset = datasetOf('wide', [
  TS,
  TENANT,
  ...numbered(70, (n) => [`count_${n}`, 'UInt32', below(10 ** (1 + (n % 6)), 1, n)]),
  ...numbered(30, (n) => [`id_${n}`, 'Int64', below(1e12, 2, n)]),
  ...numbered(20, (n) => [`ratio_${n}`, 'Float64', `${below(100_000, 3, n)} / 100`]),
  ...numbered(30, (n) => [`kind_${n}`, 'LowCardinality(String)', label('kind-', 30, 4, n)]),
  ...numbered(20, (n) => [`name_${n}`, 'String', label('name-', 1e6, 5, n)]),
  ...numbered(14, (n) => [`flag_${n}`, 'Bool', below(2, 6, n)]),
  ...numbered(14, (n) => [`score_${n}`, 'Nullable(UInt16)', `nullIf(${below(4, 7, n)}, 0) * 250`]),
]);

export const TINY: Dataset = datasetOf('tiny', [
  ['seq', 'UInt64', '1000000000 + number'],
  ['sensor', 'UInt32', below(10_000, 1)],
  ['reading', 'Int32', below(1_000_000, 2)],
]);

/** Log lines whose messages have about this many bytes. */
export function logsOf(bytes: number): Dataset {
  return datasetOf('logs', [
    TS,
    TENANT,
    ['service', 'LowCardinality(String)', label('service-', 40, 1)],
    ['body', 'String', prose(bytes - 80, 2)],
  ]);
}

const SPICES = { q: '"', j: '\\\\', k: '\\n', z: '\\t🙂', y: 'é', w: 'ü', x: '語' };
const spiced = (text: string): string =>
  Object.entries(SPICES).reduce((inner, [from, to]) => `replaceAll(${inner}, '${from}', '${to}')`, text);

export const ESCAPES: Dataset = datasetOf('escapes', [
  TS,
  TENANT,
  ['title', 'String', spiced(prose(60, 1))],
  ['body', 'String', spiced(prose(500, 2))],
]);

export const FLOATS: Dataset = datasetOf('floats', [
  TS,
  TENANT,
  ...numbered(4, (n) => [`exact_${n}`, 'Float64', `cityHash64(number, 1, ${n}) / 1e${14 + 4 * n}`]),
  ...numbered(4, (n) => [`degrees_${n}`, 'Float64', `(${below(360e6, 2, n)} - 180e6) / 1e6`]),
  ...numbered(2, (n) => [`gauge_${n}`, 'Float32', `${below(100_000, 3, n)} / 100`]),
]);

export const DECIMALS: Dataset = datasetOf('decimals', [
  TS,
  TENANT,
  ...numbered(3, (n) => [`price_${n}`, 'Decimal(9, 2)', `toDecimal64(${below(1e7, 1, n)}, 2) / 100`]),
  ...numbered(3, (n) => [`total_${n}`, 'Decimal(18, 4)', `toDecimal64(${below(1e11, 2, n)}, 4) / 10000`]),
  ...numbered(2, (n) => [`rate_${n}`, 'Decimal(38, 10)', `toDecimal128(${below(1e14, 3, n)}, 10) / 10000000000`]),
]);

const mapOf = (most: number, seed: number, key: string, value: string): string =>
  `mapFromArrays(${listOf(most, seed, `concat('${key}', toString(i))`)}, ${listOf(most, seed, value)})`;

export const MAPS: Dataset = datasetOf('maps', [
  TS,
  TENANT,
  ['labels', 'Map(LowCardinality(String), String)', mapOf(12, 1, 'label_', label('value-', 1000, 2, 'i'))],
  ['counters', 'Map(String, UInt64)', mapOf(8, 3, 'counter_', below(1e6, 4, 'i'))],
]);

export const ARRAYS: Dataset = datasetOf('arrays', [
  TS,
  TENANT,
  ['ids', 'Array(UInt32)', listOf(30, 1, below(1e6, 2, 'i'))],
  ['tags', 'Array(String)', listOf(10, 3, label('tag-', 1000, 4, 'i'))],
  ['spans', 'Array(Array(UInt16))', listOf(5, 5, `[${below(1000, 6, 'i')}, ${below(1000, 7, 'i')}]`)],
]);

const DOCUMENT = `concat('{"user":{"id":', toString(${below(2e6, 1)}), ',"plan":"', ${label('plan-', 5, 2)},
  '"},"page":"', ${label('/page/', 5000, 3)}, '","mobile":', ['true', 'false'][1 + ${below(2, 4)}],
  ',"', ${label('extra_', 20, 5)}, '":', toString(${below(1000, 6)}), '}')`;

export const DOCUMENTS: Dataset = datasetOf('documents', [TS, TENANT, ['payload', 'JSON', DOCUMENT]]);
