import {
  findPath,
  type Graph,
  isClockColumn,
  namesIn,
  quoteName,
  quoteTable,
  readGraph,
  replaceTable,
} from '@viewgate/clickhouse';
import { batchesOf, decodeBatch, entryOf, type Layout, type Pipeline } from '@viewgate/delivery';
import type { StoredLetter } from '@viewgate/letters';
import type { Scratch } from './scratch.ts';
import type { Survey } from './survey.ts';
import { isStored, mergingOf, repeatableColumnsOf, rowHash } from './tables.ts';
import type { Feeder } from './view-traits.ts';

/** The rows of a view's source that its letters kept from it. */
export interface LetteredRows {
  /** Temporary tables shaped like the source. */
  readonly copies: string[];
  rows: number;
  /** False if some of them cannot be told among the stored rows. */
  isExact: boolean;
}

export interface LetterPile {
  readonly pipeline: Pipeline;
  readonly letters: readonly StoredLetter[];
}

/** Decodes the letters again, and takes their rows down the views that lead to this one. */
export async function stageLetters(
  scratch: Scratch,
  survey: Survey,
  feeder: Feeder,
  piles: readonly LetterPile[],
): Promise<LetteredRows> {
  const staged: LetteredRows = { copies: [], rows: 0, isExact: true };
  for (const { pipeline, letters } of piles.filter((pile) => pile.letters.length > 0)) {
    const own = await pipeline.readLayout();
    // A backfill's letter holds a row of the view's source, which may lie below the stream's table.
    const graphs = new Map(own.graphs);
    for (const { row, table } of letters) {
      if (row && table && !graphs.has(table)) graphs.set(table, await readGraph(pipeline.clickhouse, table));
    }
    const layout: Layout = { ...own, graphs };
    staged.isExact &&= letters.every((letter) => entryOf(letter, layout));
    // The table holds the value as it was before a mend that failed.
    const originals = letters.map((letter) => (letter.attempt ? { ...letter, mended: undefined } : letter));
    const pages = (async function* (): AsyncGenerator<StoredLetter[]> {
      yield originals;
    })();
    for await (const batch of batchesOf(pages, (letter) => entryOf(letter, layout))) {
      const graph = layout.graphs.get(batch.entry.table ?? '') as Graph;
      let copy = await scratch.copyOf(graph.root);
      const { parcel, decoded } = await decodeBatch('audit', batch, pipeline, layout);
      try {
        staged.isExact &&= parcel.rejections.length === 0;
        for (const { rows, list } of parcel.tables.filter((table) => table.list.length > 0)) {
          await scratch.clickhouse.insert(copy, rows.encode(list));
          staged.rows += list.length;
        }
      } finally {
        decoded.release();
      }
      for (const { name } of findPath(graph, batch.entry.path)?.slice(0, -1) ?? []) {
        const above = await survey.feeder(name);
        const isRepeatable = [...above.outputs.values()].every((output) => output.isRepeatable);
        staged.isExact &&= isRepeatable && !above.isAggregating && !above.perBlock && !above.unsteady;
        copy = await passThrough(scratch, above, copy);
      }
      staged.isExact &&= ['keeps', 'replaces', 'collapses'].includes(mergingOf(feeder.source));
      staged.copies.push(copy);
    }
  }
  return staged;
}

async function passThrough(scratch: Scratch, { view, outputs }: Feeder, input: string): Promise<string> {
  const copy = await scratch.copyOf(view.target);
  const matched = view.target.columns.filter((column) => isStored(column) && outputs.has(column.name));
  const list = matched.map(({ name }) => quoteName(name)).join(', ');
  const select = replaceTable(view.select, view.source, input);
  await scratch.clickhouse.command(`INSERT INTO ${copy} (${list}) SELECT ${list} FROM (${select})`);
  return copy;
}

/** A subquery for the source's stored rows that meet the condition, less one copy of each lettered row. */
export function storedRows({ source, view }: Feeder, condition: string, copies: readonly string[]): string {
  const columns = source.columns.filter(({ defaultKind }) => defaultKind !== 'EPHEMERAL');
  const list = columns.map(({ name }) => quoteName(name)).join(', ');
  const from = `FROM ${quoteTable(source)} WHERE ${condition}`;
  if (copies.length === 0) return `(SELECT ${list} ${from})`;

  // Rows that agree in all that the view reads are the same to it, and the other columns may have come later.
  const read = namesIn(view.select);
  const known = [...repeatableColumnsOf(source), ...source.columns.filter(isClockColumn)];
  const hash = rowHash(known.filter(({ name }) => view.select.includes('*') || read.has(name) || name.includes('.')));
  const lettered = copies.map((copy) => `SELECT ${hash} AS _vg_hash FROM ${copy}`).join(' UNION ALL ');
  return `(SELECT ${list} ${from} AND ${hash} NOT IN (${lettered})
           UNION ALL
           SELECT ${list}
           FROM (SELECT ${list}, ${hash} AS _vg_row, row_number() OVER (PARTITION BY _vg_row) AS _vg_copy
                 ${from} AND ${hash} IN (${lettered})) AS _vg_stored
           INNER JOIN (SELECT _vg_hash, count() AS _vg_copies FROM (${lettered}) GROUP BY _vg_hash) AS _vg_lettered
             ON _vg_row = _vg_hash
           WHERE _vg_copy > _vg_copies)`;
}
