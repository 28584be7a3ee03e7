import { startClickHouse } from '@viewgate/stack';
import { stackAddresses } from '@viewgate/stack/testing';
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Scenario } from '../src/scenario.ts';
import { range } from './graphs.ts';

const RUNS = Number(process.env.VIEWGATE_ORACLE_RUNS ?? 8);
const SEED = Number(process.env.VIEWGATE_ORACLE_SEED ?? 1);
const ROWS = 14;
const COLUMNS = '(id UInt32, x UInt32)';

const poison = fc.oneof(fc.constant([]), fc.uniqueArray(fc.nat(ROWS - 1), { maxLength: 4 }));
/** Each view reads one table and writes a later one, so cascades, diamonds and shared targets all arise. */
const viewSpec = fc.record({
  from: fc.nat(4),
  hop: fc.integer({ min: 1, max: 2 }),
  shape: fc.nat(3),
  poison,
  isRejecting: fc.nat(7).map((n) => n === 3),
});
const graphSpec = fc.record({
  views: fc.array(viewSpec, { minLength: 3, maxLength: 7 }),
  blockRows: fc.constantFrom(5, ROWS),
  isParallel: fc.boolean(),
});

function link(specs) {
  const fed = [0];
  return specs.map((spec, index) => {
    const source = fed[spec.from % fed.length];
    const target = source + spec.hop;
    if (!fed.includes(target)) fed.push(target);
    return { ...spec, name: `v${index}`, source, target };
  });
}

/** x counts the hops, and a view's poison moves with it, so the two sides of a diamond fail on different rows. */
function selectOf({ shape, poison }, from) {
  const isBad = `has([${poison}], (id + t.x) % ${ROWS})`;
  return [
    `SELECT id, t.x + 1 + throwIf(${isBad}) AS x FROM ${from} AS t`,
    `SELECT id, intDiv(t.x + 1, NOT ${isBad}) AS x FROM ${from} AS t WHERE id % 5 != 0`,
    `SELECT id, t.x + toUInt32(if(${isBad}, 'bad', toString(step))) AS x FROM ${from} AS t ARRAY JOIN [1, 2] AS step`,
    `SELECT id, t.x + 1 + throwIf(${isBad}) AS x FROM (SELECT * FROM ${from}) AS t`,
  ][shape];
}

/** Takes each row alone down each path, by plain SELECTs. It shares no code with the product. */
async function oracle(db, views) {
  const tables = new Map();
  const letters = [];
  for (const id of range(ROWS)) {
    const [writes, failures] = [[], []];
    const walk = async (table, rows, path) => {
      writes.push([table, rows]);
      for (const view of rows.length > 0 ? views.filter(({ source }) => source === table) : []) {
        const from = `values('id UInt32, x UInt32', ${rows.map((row) => `(${row.id}, ${row.x})`)})`;
        const output = await db.rows(selectOf(view, from)).catch((error) => {
          if (!/Code: (6|153|395)\./.test(error.message)) throw error;
        });
        if (output) await walk(view.target, output, [...path, view.name]);
        else failures.push({ view, path: [...path, view.name] });
      }
    };
    await walk(0, [{ id, x: 0 }], []);
    if (failures.some(({ view }) => view.isRejecting)) letters.push(`table ${id}`);
    else {
      letters.push(...failures.map(({ path }) => `${path.join('>')} ${id}`));
      for (const [table, rows] of writes) tables.set(table, [...(tables.get(table) ?? []), ...rows]);
    }
  }
  return { tables, letters: letters.sort() };
}

async function expectTables(s, numbers, tables) {
  for (const number of numbers) {
    const rows = (tables.get(number) ?? []).sort((a, b) => a.id - b.id || a.x - b.x);
    expect(await s.db.rows(`SELECT id, x FROM t${number} ORDER BY id, x`), `t${number}`).toEqual(rows);
  }
}

describe.concurrent.for(['26.12', '26.3'])('on ClickHouse %s', (version) => {
  let server;
  beforeAll(async () => {
    server = version === '26.3' ? await startClickHouse({ version }) : { url: stackAddresses().clickhouse };
  });
  afterAll(() => server.stop?.());

  test.sequential.for(fc.sample(graphSpec, { seed: SEED, numRuns: RUNS }).map((spec, index) => [index, spec]))(
    'random graph %i matches an oracle that goes row by row, before and after a replay',
    async ([, spec], t) => {
      const views = link(spec.views);
      const numbers = [...new Set([0, ...views.map(({ target }) => target)])];
      const sql = [
        ...numbers.map((number) => `CREATE TABLE t${number} ${COLUMNS} ENGINE = MergeTree ORDER BY id`),
        ...views.map(
          (view) => `CREATE MATERIALIZED VIEW ${view.name} TO t${view.target} AS ${selectOf(view, `t${view.source}`)}`,
        ),
      ].join(';\n');
      const policies = Object.fromEntries(
        views.filter((view) => view.isRejecting).map(({ name }) => [name, { on_error: 'reject_row' }]),
      );
      const stream = {
        table: 't0',
        views: policies,
        block: { max_rows: spec.blockRows },
        parallel_view_processing: spec.isParallel,
      };
      const s = await Scenario.create(t, { sql, clickhouse: server.url, stream });
      await s.send(range(ROWS).map((id) => ({ id, x: 0 })));
      expect(await s.catchUp(), `${sql}\n${JSON.stringify(s.eventsOf('held'))}`).toBe(true);

      const { tables, letters } = await oracle(s.db, views);
      await expectTables(s, numbers, tables);
      const short = (name) => name.split('.')[1];
      const found = (await s.letters()).map(
        ({ stage, path, offset }) => `${stage === 'view' ? path.map(short).join('>') : stage} ${offset}`,
      );
      expect(found.sort(), sql).toEqual(letters);

      const mended = views.map((view) => ({ ...view, poison: [] }));
      await s.sql(
        mended
          .map((view) => `ALTER TABLE ${view.name} MODIFY QUERY ${selectOf(view, `$db.t${view.source}`)}`)
          .join(';\n'),
      );
      expect(await s.replay()).toMatchObject({ replayed: letters.length, failed: 0 });
      await expectTables(s, numbers, (await oracle(s.db, mended)).tables);
    },
  );

  test.sequential('columns that default to the clock are filled', async (t) => {
    const sql =
      'CREATE TABLE src (id UInt32, a DateTime DEFAULT now(), b DateTime MATERIALIZED now()) ENGINE = MergeTree ORDER BY id';
    const s = await Scenario.create(t, { sql, clickhouse: server.url });
    await s.send([{ id: 1 }]);
    expect(await s.catchUp()).toBe(true);
    expect(await s.column('SELECT least(a, b) > now() - 600 FROM src')).toEqual([1]);
  });

  test.sequential.for([false, true])(
    'parallel_view_processing: %s decides whether views overlap',
    async (isParallel, t) => {
      const sleeper = (n) => `CREATE MATERIALIZED VIEW v${n} ENGINE = MergeTree ORDER BY id AS
      SELECT id, toUnixTimestamp64Milli(nowInBlock64(3)) AS at FROM src WHERE sleepEachRow(0.5) = 0`;
      const sql = [`CREATE TABLE src ${COLUMNS} ENGINE = MergeTree ORDER BY id`, ...range(4).map(sleeper)].join(';\n');
      const s = await Scenario.create(t, {
        sql,
        clickhouse: server.url,
        stream: { parallel_view_processing: isParallel },
      });
      await s.send([{ id: 1 }]);
      await s.catchUp();
      const woke = (await Promise.all(range(4).map((n) => s.column(`SELECT at FROM v${n}`)))).flat().sort();
      // Views that run in turn cannot wake within one sleep of each other, however slow the machine is.
      expect(woke[3] - woke[0] < 1500).toBe(isParallel);
    },
  );
});
