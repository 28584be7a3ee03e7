import type { Likeness, RowList, TableRows } from '@viewgate/core';
import { allRows, keepRows } from '../row-lists.ts';

/** Something that bad rows may have in common, such as a zero in one column. The empty trait fits every row. */
export type Trait = readonly Feature[];

interface Feature {
  readonly column: string;
  readonly kind: Likeness;
  readonly hash: number;
}

/** Each costs eight bytes a row while a search runs. */
const MOST_COLUMNS = 8;

export class TraitIndex {
  private readonly hashes = new Map<string, Uint32Array | undefined>();

  constructor(private readonly rows: Pick<TableRows, 'count' | 'likeness'>) {}

  /** The narrowest first: values, then patterns, then the empty trait. */
  traitsOf(row: number, columns: readonly string[]): Trait[] {
    const features = (['value', 'pattern'] as const).flatMap((kind) =>
      columns.slice(0, MOST_COLUMNS).flatMap((column) => {
        const hash = this.rows.likeness(Uint32Array.of(row), column, kind)?.[0];
        return hash === undefined ? [] : { column, kind, hash };
      }),
    );
    return [...features.map((feature) => [feature]), []];
  }

  /** Those of `among` whose value in the column one of `examples` has. */
  sharingValue(column: string, examples: RowList, among: RowList): RowList {
    const values = new Set(this.rows.likeness(examples, column, 'value'));
    const hashes = this.rows.likeness(among, column, 'value');
    return among.filter((_, at) => hashes !== undefined && values.has(hashes[at]!));
  }

  having(trait: Trait, among: RowList): RowList {
    return trait.reduce((rows, { column, kind, hash }) => {
      const key = `${kind} ${column}`;
      if (!this.hashes.has(key)) this.hashes.set(key, this.rows.likeness(allRows(this.rows.count), column, kind));
      const hashes = this.hashes.get(key);
      return hashes ? keepRows(rows, (row) => hashes[row] === hash) : rows.subarray(0, 0);
    }, among);
  }
}
