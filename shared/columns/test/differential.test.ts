import { freshDatabase } from '@viewgate/stack/testing';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { allRows, createTable, decode, decoderFor, insert, load } from './harness.ts';
import { OUTPUT_SETTINGS, randomType } from './random-types.ts';

const SEED = Number(process.env.SEED ?? 1);

test('random values of random types come back as they were sent, whole or in part, between bad rows', async () => {
  const db = await freshDatabase();
  const tables = fc.array(randomType, { minLength: 1, maxLength: 4 }).chain((types) => {
    const row = fc.record({
      values: fc.tuple(...types.map(({ samples }) => samples)),
      cut: fc.nat(),
      picked: fc.boolean(),
    });
    return fc.tuple(
      fc.constant(types.map(({ name }) => name)),
      fc.array(row, { minLength: 1, maxLength: 12 }),
      fc.boolean(),
    );
  });
  const property = fc.asyncProperty(tables, async ([types, rows, whole]) => {
    const table = await createTable(db, types.map((type, i) => `c${i} ${type}`).join(', '));
    const messages = rows.flatMap(({ values, cut }) => {
      const message = `{${values.map(({ json }, i) => `"c${i}":${json}`)}}`;
      return [message.slice(0, cut % message.length), message];
    });
    const block = await decode(await decoderFor(table), messages);
    expect(block.rejections.map(({ record }) => record)).toEqual(rows.map((_, i) => i * 2));
    const picked = whole
      ? allRows(block.tables[0]!)
      : allRows(block.tables[0]!)
          .filter((row) => row === 0 || rows[row]!.picked)
          .reverse();
    await insert(db, block.tables[0]!, picked);
    expect(await db.rows(`SELECT * FROM ${table.name}`, OUTPUT_SETTINGS)).toEqual(
      [...picked].map((row) => rows[row]!.values.map(({ shown }) => shown)),
    );
  });
  await fc.assert(property, { seed: SEED, numRuns: 150, endOnFailure: true });
});

test.for(['America/New_York', 'Europe/Dublin', 'Australia/Lord_Howe', 'Asia/Kathmandu', 'Pacific/Apia'])(
  'wall-clock times in %s are the instants that ClickHouse takes them for',
  async (zone) => {
    const db = await freshDatabase();
    const table = await createTable(db, `text String, at DateTime('${zone}')`);
    const times = Array.from({ length: 366 * 48 }, (_, i) =>
      new Date(Date.UTC(2011, 0) + i * 1_800_000).toISOString().slice(0, 19),
    );
    const block = await load(
      db,
      table,
      times.map((text) => JSON.stringify({ text, at: text })),
    );
    expect(await db.sql(`SELECT countIf(at != toDateTime(text, '${zone}')) FROM ${table.name}`)).toBe('0');
    const skipped = await db.sql(
      `SELECT countIf(toString(toDateTime(text, '${zone}')) != text) FROM (SELECT toString(toDateTime('2011-01-01', 'UTC') + number * 1800) AS text FROM numbers(${times.length}))`,
    );
    expect(block.rejections).toHaveLength(Number(skipped));
  },
);
