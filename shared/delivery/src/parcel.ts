import type { DecodedBlock, Rejection, RowList, TableRows } from '@viewgate/core';
import type { Origins } from './dedupe/origins.ts';
import type { RecordMiss } from './journal.ts';
import { allRows } from './row-lists.ts';

/** What one block or replay has to deliver. */
export interface Parcel {
  /** The block's id, from which its token is made. */
  readonly block: string;
  /** The views that lead to where its rows enter; empty for the tables themselves. */
  readonly entry: readonly string[];
  /** With an entry and several shards, the one whose table has the rows. */
  readonly shard?: string;
  readonly isReplay: boolean;
  readonly tables: readonly { readonly rows: TableRows; readonly list: RowList }[];
  /** Only where the stream has `dedupe`. */
  readonly origins?: Origins;
  itemsIn(record: number): number;
  /** In record order. */
  readonly rejections: readonly Rejection[];
}

export function parcelOf(block: string, decoded: DecodedBlock, unreadable: readonly Rejection[] = []): Parcel {
  return {
    block,
    entry: [],
    isReplay: false,
    itemsIn: decoded.itemsIn,
    tables: decoded.tables.map((rows) => ({ rows, list: allRows(rows.count) })),
    rejections: [...decoded.rejections, ...unreadable].sort((a, b) => a.record - b.record),
  };
}

/** One miss for each record: its first error, and all its items that gave no row. */
export function* decodeMisses({ rejections, itemsIn }: Pick<Parcel, 'rejections' | 'itemsIn'>): Generator<RecordMiss> {
  let miss: (RecordMiss & { items?: number[] }) | undefined;
  for (const { record, item, table, column, message } of rejections) {
    if (miss?.record !== record) {
      if (miss) yield miss;
      miss = {
        record,
        stage: 'decode',
        table,
        path: [],
        error: { message, column },
        items: [],
        itemCount: itemsIn(record),
      };
    }
    if (item === undefined) miss.items = undefined;
    else miss.items?.push(item);
  }
  if (miss) yield miss;
}
