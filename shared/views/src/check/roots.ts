import { type ClickHouse, quoteString, readLastingGraph } from '@viewgate/clickhouse';
import { Fault } from '@viewgate/core';

/** The tables that views read and no view writes, in the given databases or in all but the server's own. */
export async function findRoots(clickhouse: ClickHouse, databases?: readonly string[]): Promise<string[]> {
  const among = databases ? `has([${databases.map(quoteString).join(', ')}], database)` : "database != 'system'";
  const sources = await clickhouse.rows<{ source: string }>(
    `SELECT concat(database, '.', name) AS source FROM system.tables
     WHERE ${among} AND engine != 'MaterializedView' AND notEmpty(dependencies_table) ORDER BY source`,
  );
  const roots = new Set(sources.map(({ source }) => source));
  // A Set's iterator skips what is deleted on the way.
  for (const root of roots) {
    const graph = await readLastingGraph(clickhouse, root).catch((error: unknown) => {
      // A broken graph stays a root, and the check says what is wrong with it.
      if (!(error instanceof Fault) || error.kind === 'passing') throw error;
    });
    for (const { target } of graph?.views ?? []) roots.delete(target.name);
  }
  return [...roots];
}
