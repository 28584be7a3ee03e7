import fc from 'fast-check';
import { expect, test } from 'vitest';
import { batchesOf, START } from '../src/rebuild/batches.ts';
import { lostHistory } from '../src/rebuild/history.ts';
import { parseCreation } from '../src/rebuild/statements.ts';
import { splitStatements } from '../src/syntax/split.ts';

const seeded = { seed: 7, numRuns: 300 };
const awkward = fc
  .array(fc.constantFrom(';', '--', '/*', '*/', "'", '"', '`', '\\', ' AS SELECT ', '(', 'a', '\n'))
  .map((pieces) => pieces.join(''));
const quoted = (text, mark) => mark + text.replaceAll('\\', '\\\\').replaceAll(mark, `\\${mark}`) + mark;

test('statements are cut only at semicolons outside quotes and comments', () => {
  const statement = fc
    .tuple(awkward, fc.constantFrom("'", '"', '`'))
    .map(([text, mark]) => `SELECT ${quoted(text, mark)}`);
  const comment = fc.constantFrom('', "-- it's; so\n", '/* `;\n */', '# a; "\n');
  fc.assert(
    fc.property(fc.array(fc.tuple(comment, statement, comment)), (parts) => {
      const statements = splitStatements({ path: '', text: parts.map((part) => part.join(' ')).join(';') });
      expect(statements.map(({ text }) => text)).toEqual(parts.map(([, text]) => text));
    }),
    seeded,
  );
});

test('a CREATE comes apart whatever its names and comment hold', () => {
  fc.assert(
    fc.property(awkward, awkward, (name, comment) => {
      const extras = `DEFINER = u SQL SECURITY DEFINER COMMENT ${quoted(comment, "'")}`;
      const sql = `CREATE MATERIALIZED VIEW IF NOT EXISTS ${quoted(name, '`')} TO o.${quoted(name, '`')} (x UInt8 COMMENT 'c') ${extras} AS WITH q AS (SELECT 1) SELECT 2`;
      expect(parseCreation(sql, 'db')).toMatchObject({
        name: { database: 'db', table: name },
        to: { database: 'o', table: name },
        storage: "(x UInt8 COMMENT 'c')",
        extras,
        select: 'WITH q AS (SELECT 1) SELECT 2',
      });
    }),
    seeded,
  );
});

test('batches cover every row once, within the limit, and are the same when taken up from any of them', () => {
  fc.assert(
    fc.property(fc.array(fc.integer({ min: 1, max: 90 })), fc.integer({ min: 5, max: 100 }), (sizes, most) => {
      const parts = sizes.map((rows, index) => ({ name: `p${index}`, number: 1 + 2 * index, rows, bytes: rows }));
      const batches = [...batchesOf(parts, START, most)];
      const rowsOf = ({ name, rows }) => Array.from({ length: rows }, (_, offset) => `${name} ${offset}`);
      const read = batches.flatMap(({ parts, start, rows }) =>
        parts.flatMap(rowsOf).slice(start.offset, start.offset + rows),
      );
      expect(read).toEqual(parts.flatMap(rowsOf));
      for (const [index, { rows, next }] of batches.entries()) {
        expect(rows).toBeLessThanOrEqual(most);
        expect([...batchesOf(parts, next, most)]).toEqual(batches.slice(index + 1));
      }
    }),
    seeded,
  );
});

const table = (engineFull) => ({
  engine: /^\w+/.exec(engineFull)[0],
  engineFull,
  createQuery: `CREATE TABLE db.t (k Date) ENGINE = ${engineFull}`,
  sortingKey: 'k',
  partitionKey: '',
  columns: Object.entries({
    k: 'Date',
    n: 'UInt64',
    q: 'AggregateFunction(quantiles(0.5), UInt8)',
    m: 'SimpleAggregateFunction(max, UInt8)',
  }).map(([name, type]) => ({ name, type })),
});

test.each([
  ["MergeTree ORDER BY k TTL k + toIntervalDay(1) TO VOLUME 'cold' SETTINGS a = 1", 'SELECT count() FROM db.t', false],
  ["MergeTree ORDER BY k TTL k TO DISK 'cold', k + toIntervalDay(1) SETTINGS a = 1", 'SELECT count() FROM db.t', true],
  [
    'SummingMergeTree ORDER BY k',
    'SELECT toYear(k) AS y, sum(t.n) AS n, uniqState(k) AS u FROM db.t GROUP BY y',
    false,
  ],
  ['SummingMergeTree ORDER BY k', 'SELECT k, max(n) AS top FROM db.t GROUP BY k', true],
  ['SummingMergeTree ORDER BY k', 'SELECT k, sum(n) AS total FROM db.t WHERE n > 1 GROUP BY k', true],
  ['SummingMergeTree ORDER BY k', 'SELECT count() AS c FROM db.t', true],
  ['SummingMergeTree(m) ORDER BY k', 'SELECT sum(n) AS c FROM db.t', true],
  ['AggregatingMergeTree ORDER BY k', 'SELECT quantilesMergeState(0.5)(q) AS q, max(m) AS m FROM db.t', false],
  ['AggregatingMergeTree ORDER BY k', 'SELECT sum(m) AS m FROM db.t', true],
  ['AggregatingMergeTree ORDER BY k', 'SELECT * FROM db.t', true],
])('%s under %s has lost history: %s', (engine, select, isLost) => {
  expect(lostHistory(table(engine), select) !== undefined).toBe(isLost);
});
