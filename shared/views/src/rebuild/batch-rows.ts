import {
  type ClickHouse,
  columnList,
  quoteName,
  quoteTable,
  type StoredRows,
  storedColumns,
  type Table,
} from '@viewgate/clickhouse';
import type { Likeness, RowList } from '@viewgate/core';
import { allRows, TraitIndex } from '@viewgate/delivery';
import { type Batch, rowCondition, rowNumber } from './batches.ts';

/** Each takes a pass over the batch, and eight bytes a row. */
const MOST_TRAIT_COLUMNS = 4;
const ROWS_A_PAGE = 2_000;

/** Every value in a form that the server reads back unchanged. */
const EXACT_JSON = {
  date_time_output_format: 'iso',
  output_format_json_quote_denormals: 1,
  output_format_json_escape_forward_slashes: 0,
};

/** The rows of one batch, which stay on the server unless a view throws on them. */
export class BatchRows {
  private last?: { readonly rows: RowList; readonly input: StoredRows };
  private readonly hashes = new Map<string, Uint32Array>();
  readonly traitIndex: TraitIndex;

  constructor(
    private readonly clickhouse: ClickHouse,
    private readonly table: Table,
    /** The columns that the view needs. */
    readonly columns: readonly string[],
    private readonly filter: string,
    private readonly batch: Batch,
  ) {
    this.traitIndex = new TraitIndex({
      count: batch.rows,
      likeness: (rows, column, kind) => {
        const hashes = this.hashes.get(`${kind} ${column}`);
        return hashes && rows.map((row) => hashes[row]!);
      },
    });
  }

  /** Those that pass the filter and were not deleted. */
  async list(): Promise<RowList> {
    const all = allRows(this.batch.rows);
    const [found] = await this.clickhouse.rows<{ rows: number }>(`SELECT count() AS rows FROM ${this.from(all)}`);
    if (found?.rows === all.length) return all;
    return (await this.fetchWords([rowNumber(this.batch)]))[0]!.sort();
  }

  /** The same object for the same list, so that the runner loads it once. */
  input(rows: RowList): StoredRows {
    if (this.last?.rows !== rows) this.last = { rows, input: { columns: this.columns, from: this.from(rows) } };
    return this.last.input;
  }

  /** Lets `traitIndex` tell which rows are alike in the first few of these columns. */
  async loadTraits(columns: readonly string[]): Promise<void> {
    const hashOf: Record<Likeness, (value: string, type: string) => string> = {
      value: (value, type) => (/^(U?Int|Float|String|Date)/.test(type) ? value : `toString(tuple(${value}))`),
      pattern: (value) => `translate(substring(ifNull(toString(${value}), ''), 1, 64), '123456789', '000000000')`,
    };
    const first = [...new Set(columns)].slice(0, MOST_TRAIT_COLUMNS);
    const kindsOf = (type: string): Likeness[] => (type.includes('String') ? ['value', 'pattern'] : ['value']);
    const wanted = storedColumns(this.table)
      .filter(({ name, type }) => first.includes(name) && !type.includes('AggregateFunction'))
      .flatMap(({ name, type }) => kindsOf(type).map((kind) => ({ kind, name, type })))
      .filter(({ kind, name }) => !this.hashes.has(`${kind} ${name}`));
    if (wanted.length === 0) return;
    const expressions = wanted.map(({ kind, name, type }) => `xxHash32(${hashOf[kind](quoteName(name), type)})`);
    const [rows, ...lists] = await this.fetchWords([rowNumber(this.batch), ...expressions]);
    for (const [index, { kind, name }] of wanted.entries()) {
      const hashes = new Uint32Array(this.batch.rows);
      const list = lists[index]!;
      for (let at = 0; at < list.length; at++) hashes[rows![at]!] = list[at]!;
      this.hashes.set(`${kind} ${name}`, hashes);
    }
  }

  /** Whole rows as JSON, a page at a time. */
  async *json(rows: RowList): AsyncGenerator<{ row: number; value: Buffer }[]> {
    const columns = columnList(storedColumns(this.table).map(({ name }) => name));
    for (let at = 0; at < rows.length; at += ROWS_A_PAGE) {
      const page = await this.clickhouse.with(EXACT_JSON).rows<{ _row: number; _json: string }>(
        `SELECT ${rowNumber(this.batch)} AS _row, base64Encode(formatRowNoNewline('JSONEachRow', ${columns})) AS _json
         FROM ${this.from(rows.subarray(at, at + ROWS_A_PAGE))}`,
      );
      yield page.map(({ _row, _json }) => ({ row: _row, value: Buffer.from(_json, 'base64') }));
    }
  }

  private from(rows: RowList): string {
    return `${quoteTable(this.table)} WHERE ${rowCondition(this.batch, rows)} AND ${this.filter}`;
  }

  /** One list for each UInt32 expression, sent as bytes because JSON numbers would take ten times as long. */
  private async fetchWords(expressions: readonly string[]): Promise<Uint32Array[]> {
    const lists = expressions.map(
      (word) => `base64Encode(arrayStringConcat(groupArray(rightPad(reinterpretAsString(${word}), 4, '\\0'))))`,
    );
    const [found] = await this.clickhouse.rows<{ _lists: string[] }>(
      `SELECT [${lists.join(', ')}] AS _lists FROM ${this.from(allRows(this.batch.rows))}`,
    );
    return (found?._lists ?? []).map((text) => new Uint32Array(new Uint8Array(Buffer.from(text, 'base64')).buffer));
  }
}
