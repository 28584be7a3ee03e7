import { type Database, execute } from '@viewgate/stack';
import type { Bench } from './bench.ts';
import { Hits } from './hits.ts';
import { between, type Measurement, now } from './measurement.ts';
import { digestOf, type Workload } from './workload.ts';

export const INSERT_SETTINGS = { parallel_view_processing: 1, async_insert: 0 };

/** What the server can take at most: Native blocks that are ready in memory, two in flight, with no Kafka. */
export function nativeLimit(bench: Bench, workload: Workload = new Hits(bench)): Promise<Measurement | undefined> {
  return bench.peer(`Native limit ${digestOf(workload.recipe.dataset, workload.rows)}`, async () => {
    bench.progress('running the Native limit');
    const blocks: Buffer[] = [];
    for await (const block of workload.nativeBlocks()) blocks.push(block);
    return bench.withTables(workload, async (database) => {
      const unsent = blocks.values();
      const start = now();
      await Promise.all([insertBlocks(database, workload, unsent), insertBlocks(database, workload, unsent)]);
      return between(start, now(), workload.rows);
    });
  });
}

export async function insertBlocks(
  { url, name }: Database,
  { table }: Workload,
  blocks: Iterable<Buffer> | AsyncIterable<Buffer>,
): Promise<void> {
  for await (const block of blocks) {
    await execute(url, `INSERT INTO ${table} FORMAT Native`, { database: name, ...INSERT_SETTINGS }, block);
  }
}
