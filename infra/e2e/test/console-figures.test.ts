import { audit } from '@viewgate/views';
import { expect, test } from 'vitest';
import { Gauges } from '../../../services/console/src/gauges.ts';
import { hopsOf } from '../../../services/console/src/watch/hops.ts';
import { readWork } from '../../../services/console/src/watch/logs.ts';
import { Scenario } from '../src/scenario.ts';
import { range } from './graphs.ts';

const table = (name) =>
  `CREATE TABLE ${name} (id UInt32, at DateTime) ENGINE = MergeTree ORDER BY id TTL at + INTERVAL 1 DAY;\n`;
const view = (name, rest) => `${table(name)} CREATE MATERIALIZED VIEW ${name}_mv TO ${name} AS SELECT ${rest};`;

test("a hop's figures count a resent block once, and a joined table not at all", async (t) => {
  const s = await Scenario.create(t, {
    sql: `${table('src')} ${table('lookup')} INSERT INTO lookup SELECT number, now() FROM numbers(50);
      ${view('quarter', 'id, at FROM src WHERE id % 4 = 0')}
      ${view('fragile', 'id + throwIf(src.id = 7) AS id, at FROM src')}
      ${view('joined', 'id, src.at AS at FROM src JOIN lookup USING id')}`,
  });
  await s.send(range(100).map((id) => ({ id, at: new Date().toISOString() })));
  await s.catchUp();
  await s.sql('SYSTEM FLUSH LOGS');
  await s.withStream(async (context) => {
    const { stream } = context;
    const gauges = new Gauges(context);
    const graphs = new Map([[stream.table, await gauges.graphs()[0]]]);
    const work = await readWork(gauges, [stream.table], 100, 0);
    const hops = hopsOf(stream, graphs, { parts: await gauges.parts(), work });
    expect(hops.map(({ name, rowsPerSecond, share }) => [name.split('.')[1], rowsPerSecond, share])).toEqual([
      ['src', 1, undefined],
      ['fragile_mv', 0.99, 1],
      ['joined_mv', 0.5, 0.5],
      ['quarter_mv', 0.25, 0.25],
    ]);
    expect(await readWork(gauges, [`${s.db.name}.lookup`], 100, 0)).toEqual(new Map());
    // The audit's own queries must not take a name that a column may have.
    const audited = await audit(context, [context], { only: (name) => name.endsWith('quarter_mv') });
    expect(audited).toMatchObject([{ judged: true, share: 0.25 }]);
  });
});
