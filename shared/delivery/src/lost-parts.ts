import { InsertLog, isMergeTree, isReplicated, pathsBelow, type SkippedPart, type Table } from '@viewgate/clickhouse';
import { Fault, pause, shortHash } from '@viewgate/core';
import { tokenOf } from './inlet.ts';
import type { Fingerprint } from './journal.ts';
import type { TableDelivery } from './table-delivery.ts';

/** The server counts whole seconds, and the block may have been sealed by another gateway's clock. */
const UPTIME_SLACK_S = 3;
/** Messages reach `text_log` through a queue of their own, so the last may miss a flush. */
const LOG_WAITS_MS = [0, 200, 1_000];

/**
 * A table that is not replicated stores a token just before its part. After a crash between the two it skips the
 * resend, and lacks the block's rows in one partition. This runs after the last send, and writes those rows.
 */
export async function restoreLostParts(delivery: TableDelivery, before: Fingerprint): Promise<void> {
  const { graph, block, pipeline } = delivery;
  const tables = graph.tables.filter((table) => isMergeTree(table) && !isReplicated(table));
  if (tables.length === 0 || !(await hasRestartedSince(delivery, before.time))) return;

  const judged = new Set<string>();
  // A part that was restored by an earlier attempt can have been lost in the same way.
  for (let hasRestored = true; hasRestored; ) {
    hasRestored = false;
    const told = await readSkips(delivery, tables);
    if (!told) return pipeline.report({ event: 'resent-after-restart', block, table: delivery.table });
    const { log, skips } = told;
    for (const skip of skips.toSorted((a, b) => a.number - b.number)) {
      if (judged.has(skip.table + skip.key)) continue;
      judged.add(skip.table + skip.key);
      if (!(await isLost(log, skip))) continue;
      await restore(delivery, tables.find(({ uuid }) => uuid === skip.table)!, skip);
      hasRestored = true;
    }
  }
}

/** By lengths of time, since the server's clock may be behind ours by more than a restart takes. */
async function hasRestartedSince({ clickhouse }: TableDelivery, time: number): Promise<boolean> {
  const [server] = await clickhouse.rows<{ uptime: number }>('SELECT uptime() AS uptime');
  return (server?.uptime ?? 0) < (Date.now() - time) / 1000 + UPTIME_SLACK_S;
}

/** The block's parts that these tables have skipped since the server started. Undefined if its logs do not tell. */
async function readSkips(
  { clickhouse, graph, block }: TableDelivery,
  tables: readonly Table[],
): Promise<{ log: InsertLog; skips: SkippedPart[] } | undefined> {
  for (const ms of LOG_WAITS_MS) {
    await pause(ms);
    const log = await InsertLog.open(clickhouse, ['part_log', 'text_log'], tokenOf(block), graph.server.startedAt - 1);
    const skips = (await log?.skippedParts())?.filter((skip) => tables.some(({ uuid }) => uuid === skip.table));
    if (!log || !skips) return undefined;
    if (skips.every(({ original }) => original > 0)) return { log, skips };
  }
  return undefined;
}

/** A table that starts goes on from the highest block number on its disk, so it gives out that of a lost part again. */
async function isLost(log: InsertLog, { table, key, number, original }: SkippedPart): Promise<boolean> {
  const parts = (await log.partsNumbered(table, original)) ?? [];
  if (parts.some(({ keys, isStored }) => isStored && keys.includes(key))) return false;
  return number <= original || parts.length > 0;
}

async function restore(delivery: TableDelivery, table: Table, { partition, key }: SkippedPart): Promise<void> {
  const { graph, entry, inlet, journal, block, pipeline } = delivery;
  const paths = [entry, ...pathsBelow(graph, entry)].filter((path) => (path.at(-1)?.target ?? graph.root) === table);
  const [path] = paths;
  const piece = `-${shortHash([table.uuid, key])}`;
  if (path && paths.length === 1 && (await inlet.restore(delivery.rowsFor(path), path, partition, piece)))
    return pipeline.report({ event: 'part-restored', block, table: table.name, partition });
  if (journal.progress.forced) return;
  const reason = paths.length === 1 ? 'its view no longer gives them' : 'several views write to that table';
  throw new Fault(
    'judgement',
    'part-lost',
    `ClickHouse crashed while it stored the block ${block}, and ${table.name} lacks rows of it in the partition ${partition}. They cannot be written again, since ${reason}.`,
    'Run `viewgate resume --resend` to go on without them, and `viewgate audit` to see which view lacks them.',
  );
}
