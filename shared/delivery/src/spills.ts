import { namesIn, pathsBelow, startsWith, subsetMayReachNewPartition, type ViewPath } from '@viewgate/clickhouse';
import type { LetterError, RowList } from '@viewgate/core';
import type { Failures } from './isolate/find-bad-rows.ts';
import { keepRows } from './row-lists.ts';
import type { TableDelivery } from './table-delivery.ts';

/**
 * A view that has the block skips a resend only in the partitions that it wrote. With fewer rows, a HAVING or an
 * aggregate in a partition key can send it into another, where it would count them again. This gives the further rows to
 * leave out of the send so that no view does: those that share a value with the missing ones, or at worst all.
 */
export async function rowsThatWouldSpill(
  delivery: TableDelivery,
  rows: RowList,
  waiting: readonly ViewPath[],
): Promise<Failures> {
  const { graph, entry, inlet } = delivery;
  const served = pathsBelow(graph, entry).filter((path) => !waiting.some((other) => startsWith(path, other)));
  for (const path of served.filter(subsetMayReachNewPartition)) {
    const taken = delivery.rowsFor(path);
    const written = await inlet.partitionsOf(taken, path);
    // It threw on the block too, under the policy `ignore`, and so has nothing that could count twice.
    if (!written) continue;
    const spills = async (some: RowList): Promise<boolean> =>
      ((await inlet.partitionsOf(some, path)) ?? []).some((partition) => !written.includes(partition));
    if (!(await spills(rows))) continue;

    const error: LetterError = {
      message: `Nothing is wrong with this row. It was held back with rows that failed, since without them ${path.at(-1)?.name} would have counted it again. Replay this letter as it is.`,
    };
    let left: RowList = rows;
    for (const relatives of relativesOfMissing(delivery, rows, taken, path)) {
      const isRelative = new Set(relatives);
      if (await spills(keepRows(rows, (row) => !isRelative.has(row)))) continue;
      left = relatives;
      break;
    }
    return new Map(Array.from(left, (row) => [row, error]));
  }
  return new Map();
}

/** For each column that the path reads, the rows with a value that a missing row has; the smallest list first. */
function relativesOfMissing(
  { graph, traitIndex }: TableDelivery,
  rows: RowList,
  taken: RowList,
  path: ViewPath,
): RowList[] {
  const sent = new Set(rows);
  const missing = keepRows(taken, (row) => !sent.has(row));
  const read = namesIn(path.map(({ select }) => select).join(' '));
  return graph.root.columns
    .filter(({ name }) => read.has(name))
    .map(({ name }) => traitIndex.sharingValue(name, missing, rows))
    .filter(({ length }) => length > 0)
    .sort((a, b) => a.length - b.length);
}
