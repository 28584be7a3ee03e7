// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the config's own syntax for environment variables
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { extendConfig, parseConfig, qualifyName, readDuration, textOf, UsageError, Variable } from '../src/index.ts';

const head = 'kafka:\n  brokers: [127.0.0.1:9092]\nclickhouse:\n  url: http://127.0.0.1:8123\n';
const withStream = (lines = '') => `${head}streams:\n  hits:\n    topic: raw\n    table: web.hits\n${lines}`;
const parse = (source, environment = {}) => parseConfig(source, 'viewgate.yaml', environment);

test('a topic and a table are enough', () => {
  expect(parse(withStream())).toMatchObject({
    kafka: { session_timeout: 30_000 },
    http: { host: '127.0.0.1', port: 8080 },
    streams: [
      {
        name: 'hits',
        group: 'viewgate.hits',
        topic: ['raw'],
        dead_letter_topic: 'raw.dlq',
        on_view_error: 'dead_letter',
        delivery: 'exactly_once',
        block: { max_rows: 500_000, min_wait: 1_000, max_wait: 10_000 },
      },
    ],
  });
});

describe('a mistake is refused with its place', () => {
  test.each([
    ['    blok: {}\n', 'viewgate.yaml:9:5: streams.hits.blok: unknown key; did you mean "block"?'],
    ['    block: { maxrows: 5 }\n', '9:14: streams.hits.block.maxrows: unknown key; did you mean "max_rows"?'],
    [
      '    on_view_error: deadletter\n',
      '9:5: streams.hits.on_view_error: "deadletter" is not valid; did you mean "dead_letter"?',
    ],
    ['    block: { max_wait: 5 }\n', 'max_wait: expected a duration with a unit'],
    ['    block: { max_wait: 1s 5 parsecs }\n', 'max_wait: expected a duration with a unit'],
    ['    block: { max_rows: 0 }\n', 'max_rows: expected a whole number from 1'],
    ['    settings: { async_insert: 1 }\n', 'settings.async_insert: cannot be set to 1'],
    ['    settings: { insert_deduplication_token: x }\n', 'insert_deduplication_token: cannot be set'],
    ['    dead_letter_topic: raw\n', 'would read its own letters'],
    ['    tables: { web.hit: {} }\n', 'writes no table web.hit; did you mean "web.hits"?'],
    ['    format:\u00a0json\n', 'viewgate.yaml:9: this line has a no-break space'],
    ['    format: avro\n', 'needs "schema_registry"'],
    ['    table: again\n', 'viewgate.yaml:9:5: Map keys must be unique'],
    ['    dead_letter_topic: ${NOWHERE}\n', '9:24: the environment variable NOWHERE is not set'],
  ])('%s', (lines, message) => {
    expect(() => parse(withStream(lines))).toThrow(message);
  });

  test('a missing key', () => {
    expect(() => parse(`${head}streams:\n  hits:\n    topic: raw\n`)).toThrow('6:3: streams.hits.table: is required');
  });
});

test('the file as people save it gives the same config', () => {
  const clean = parse(withStream('    block: { max_rows: 250000, max_wait: 90s }\n'));
  const saved = withStream('    block: { max_rows: "250,000", max_wait: 1 min 30 sec }\n    views:\n')
    .replace('[127.0.0.1:9092]', '127.0.0.1:9092')
    .replaceAll('\n', '\r\n');
  expect(parse(`\uFEFF${saved}`)).toEqual(clean);
  expect(parse(saved.replaceAll('\n', ''))).toEqual(clean);
});

test.each([
  ['250ms', 250],
  ['1.5s', 1500],
  ['2 hours', 7_200_000],
  ['1h30m', 5_400_000],
  ['PT1M30S', 90_000],
  ['P1M', undefined],
  ['soon', undefined],
  ['-1s', undefined],
])('the duration %s is %s ms', (text, ms) => {
  expect(readDuration(text)).toBe(ms);
});

test.each([
  ['hits', 'home.hits'],
  ['web.hits', 'web.hits'],
  ['`my db`.`a.b`', 'my db.a.b'],
  ['`a.b`', 'home.a.b'],
  ['"web"."we\\"ird"', 'web.we"ird'],
])('the table %s is %s', (name, qualified) => {
  expect(qualifyName(name, 'home')).toBe(qualified);
});

test('variables work in lists and numbers, have fallbacks, and mean nothing in comments', () => {
  const source = `# \${UNSET}\n${withStream()}http: { port: \${PORT:-81} }\n`.replace('127.0.0.1:9092', '${BROKERS}');
  expect(parse(source, { BROKERS: 'a:1, b:2' })).toMatchObject({
    kafka: { brokers: ['a:1', 'b:2'] },
    http: { port: 81 },
  });
});

test('what a variable holds stays text', () => {
  const source = withStream().replace('clickhouse:\n', 'clickhouse:\n  password: ${SECRET}\n');
  fc.assert(
    fc.property(fc.string({ unit: 'binary' }), (SECRET) => parse(source, { SECRET }).clickhouse.password === SECRET),
    { seed: 1 },
  );
});

test('a damaged file is read or refused, never a crash', () => {
  const source = withStream('    block: { max_rows: 5, max_wait: 1s }\n    views: { v: { on_error: halt } }\n');
  fc.assert(
    fc.property(fc.nat(source.length), fc.nat(6), fc.string({ maxLength: 4 }), (at, cut, patch) => {
      try {
        parse(source.slice(0, at) + patch + source.slice(at + cut));
      } catch (error) {
        expect(error).toBeInstanceOf(UsageError);
      }
    }),
    { seed: 1, numRuns: 400 },
  );
});

test.each(['http://me:5%25%@h:1/web', 'http://h:1/?database=web&user=me&password=5%25%'])(
  'the URL %s gives its parts',
  (url) => {
    const { clickhouse, streams } = parse(
      withStream().replace('http://127.0.0.1:8123', url).replace('web.hits', 'hits'),
    );
    expect([clickhouse, streams[0].table]).toMatchObject([
      { url: 'http://h:1', username: 'me', password: '5%%' },
      'web.hits',
    ]);
  },
);

test.each(['*hunter2', '!hunter2'])('the password %s is refused without being repeated', (password) => {
  const source = withStream().replace('clickhouse:\n', `clickhouse:\n  password: ${password}\n`);
  expect(() => parse(source)).toThrow(/^viewgate.yaml:4:13: [^2]*quotes$/);
});

test.each(['|hunter2', '"hunter2\\q"', '"a"hunter2', ']hunter2', '&hunter2', '{ a,hunter2 }'])(
  'the password %s is refused, and no part of it is shown',
  (password) => {
    const source = withStream().replace('clickhouse:\n', `clickhouse:\n  password: ${password}\n`);
    expect(() => parse(source)).toThrow(/^(?!.*hunter).*viewgate.yaml:4:/s);
  },
);

test.each(['1.50', '12e4', '0x1F', '+5', 'true', '007'])('the password %s is kept as it is spelled', (password) => {
  const source = withStream().replace('clickhouse:\n', `clickhouse:\n  password: ${password}\n`);
  expect(parse(source).clickhouse.password).toBe(password);
});

test.each(['/', '#', '?'])('a %s in the password of a URL is refused', (mark) => {
  expect(() => parse(withStream().replace('127.0.0.1:8123', `me:12${mark}ab@h`))).toThrow('%2F');
});

test('UTF-16 is read in either order, and a code page is refused with its line', () => {
  const source = withStream('# café\n');
  const little = Buffer.from(`\uFEFF${source}`, 'utf16le');
  expect([textOf(little, 'f'), textOf(Buffer.from(little).swap16(), 'f')]).toEqual([source, source]);
  expect(() => textOf(Buffer.from(source, 'latin1'), 'f')).toThrow('f:9: this line is not UTF-8');
});

test('what is added to a config reads back as it was given, and the rest stays', () => {
  const source = `# ours\n${head}streams:\n`.replace('127.0.0.1:9092', '${BROKERS}');
  const anyText = fc.oneof(
    fc.string({ minLength: 1 }),
    fc.constantFrom('${A}', '$${A}', 'a\nb: ${A:-x}', '007', 'null'),
  );
  fc.assert(
    fc.property(anyText, anyText, (header, comment) => {
      const value = { topic: ['t'], table: 'd.t', columns: { a: { header }, b: { header: new Variable('B') } } };
      const { text, kept } = extendConfig(source, 'f', [
        { path: ['kafka'], value: { brokers: 'other:1' } },
        { path: ['streams', 's'], value, comment: [comment] },
      ]);
      expect([text.startsWith('# ours\n'), kept.length]).toEqual([true, 1]);
      expect(parse(text, { BROKERS: 'a:1', B: 'b' })).toMatchObject({
        kafka: { brokers: ['a:1'] },
        streams: [{ columns: { a: { header }, b: { header: 'b' } } }],
      });
    }),
    { seed: 1 },
  );
});
