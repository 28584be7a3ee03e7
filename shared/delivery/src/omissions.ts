import type { LetterError, RowList, Stage, TableRows } from '@viewgate/core';
import type { Failures } from './isolate/find-bad-rows.ts';
import type { Journal, Recalled, RecordMiss } from './journal.ts';
import { without } from './row-lists.ts';

type PathNames = readonly string[];

interface Rejected {
  readonly error: LetterError;
  /** The view whose policy is `reject_row`, if that is the reason. */
  readonly path: PathNames;
}

const keyOf = (path: PathNames): string => JSON.stringify(path);

/** The rows of one table's block that letters account for. Every change is in the journal before it is here. */
export class Omissions {
  private rejected = new Map<number, Rejected>();
  /** Rows that an earlier attempt could not decode, though this one could. */
  private readonly undecoded = new Map<number, true>();
  private readonly byView = new Map<string, Failures>();

  constructor(
    private readonly rows: TableRows,
    private readonly itemsIn: (record: number) => number,
    private readonly journal: Journal,
    recalled: Recalled,
  ) {
    if (recalled.size === 0) return;
    for (let row = 0; row < rows.count; row++) {
      for (const miss of recalled.get(rows.recordOf(row)) ?? []) {
        if (!covers(miss, rows.itemOf(row))) continue;
        if (miss.stage === 'decode') this.undecoded.set(row, true);
        else if (miss.stage === 'table') this.rejected.set(row, miss);
        else this.byView.set(keyOf(miss.path), this.ofView(miss.path).set(row, miss.error));
      }
    }
  }

  get viewPaths(): PathNames[] {
    return [...this.byView].filter(([, failures]) => failures.size > 0).map(([key]) => JSON.parse(key));
  }

  /** Those of `rows` that the last view of the path is to get; for the empty path, the table. */
  reaching(rows: RowList, path: PathNames = []): RowList {
    const accepted = without(without(rows, this.undecoded), this.rejected);
    return path.reduce((left, _, depth) => without(left, this.ofView(path.slice(0, depth + 1))), accepted);
  }

  ofView(path: PathNames): Failures {
    return this.byView.get(keyOf(path)) ?? new Map();
  }

  /** These rows reach no table. */
  async reject(failures: Failures, path: PathNames = []): Promise<void> {
    const added = [...failures].filter(([row]) => !this.rejected.has(row));
    if (added.length === 0) return;
    const next = new Map(this.rejected);
    for (const [row, error] of added) next.set(row, { error, path });
    const touched = new Set(added.map(([row]) => this.rows.recordOf(row)));
    await this.journal.write(this.missesOf('table', next.keys(), (row) => next.get(row)!, touched));
    this.rejected = next;
  }

  /** Makes these the view's letters, in place of any that it had. */
  async setView(path: PathNames, next: Failures): Promise<void> {
    const before = this.ofView(path);
    const touched = new Set<number>();
    for (const row of next.keys()) if (!before.has(row)) touched.add(this.rows.recordOf(row));
    for (const row of before.keys()) if (!next.has(row)) touched.add(this.rows.recordOf(row));
    if (touched.size === 0) return;

    await this.journal.write(this.missesOf('view', next.keys(), (row) => ({ error: next.get(row)!, path }), touched));
    for (const row of next.keys()) touched.delete(this.rows.recordOf(row));
    const emptied = this.missesOf('view', before.keys(), (row) => ({ error: before.get(row)!, path }), touched);
    if (touched.size > 0) await this.journal.withdraw([...emptied]);
    this.byView.set(keyOf(path), next);
  }

  /** One miss for each record, however many of its rows failed: a letter holds the whole message. */
  private *missesOf(
    stage: Stage,
    rows: Iterable<number>,
    causeOf: (row: number) => Rejected,
    records: ReadonlySet<number>,
  ): Generator<RecordMiss> {
    let miss: (RecordMiss & { items: number[] }) | undefined;
    for (const row of Uint32Array.from(rows).sort()) {
      const record = this.rows.recordOf(row);
      if (!records.has(record)) continue;
      if (miss?.record !== record) {
        if (miss) yield miss;
        const { error, path } = causeOf(row);
        miss = { record, stage, table: this.rows.table, path, error, items: [], itemCount: this.itemsIn(record) };
      }
      miss.items.push(this.rows.itemOf(row));
    }
    if (miss) yield miss;
  }
}

/** A binary search, since one message can hold a great many items. */
export function covers({ items }: Pick<RecordMiss, 'items'>, item: number): boolean {
  if (!items) return true;
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (items[middle]! < item) low = middle + 1;
    else high = middle;
  }
  return items[low] === item;
}
