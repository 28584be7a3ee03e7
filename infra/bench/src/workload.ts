import { createHash } from 'node:crypto';
import { type Database, execute } from '@viewgate/stack';
import type { Bench } from './bench.ts';

/** One number that sums up a table, such as its count. */
export interface Figure {
  /** A query of the filled tables. */
  readonly actual: string;
  /** An aggregate of the generated rows. */
  readonly expected: string;
}

/** Tables, the rows that go into them, and what they must hold afterwards. */
export interface Dataset {
  /** The one that the stream fills. */
  readonly table: string;
  readonly schema: string;
  /** Selects rows of the table's types from `numbers({first:UInt64}, {rows:UInt64})`. */
  readonly source: string;
  /** Selects the same rows for JSON messages, if not `source`. */
  readonly events?: string;
  readonly figures: Readonly<Record<string, Figure>>;
}

export type Respell = (json: string, index: number) => string;

/** How a row is written, where that is not as compact JSON. */
export interface Spelling {
  readonly name: string;
  readonly format?: 'avro' | 'protobuf';
  /** The lines spell the messages in hexadecimal, because those hold line feeds. */
  readonly hex?: boolean;
  prepare(bench: Bench): Respell | Promise<Respell>;
}

export interface Recipe {
  readonly dataset: Dataset;
  readonly rows: number;
  readonly spelling?: Spelling;
  readonly codec?: 'none' | 'gzip' | 'snappy' | 'lz4' | 'zstd';
  /** Records in each of the producer's batches. By default, what it gathers in 100 ms, up to 1 MB. */
  readonly batchRecords?: number;
  readonly partitions?: number;
}

const MAX_PIECE_ROWS = 500_000;
const MIN_PIECES = 8;
const JSON_OUTPUT = {
  date_time_output_format: 'iso',
  output_format_json_escape_forward_slashes: 0,
  output_format_json_quote_64bit_integers: 0,
};

/** Messages in a topic, and the tables that they go into. */
export class Workload {
  /** Workloads of one name have the same messages, and share a topic. */
  readonly name: string;
  readonly rows: number;
  readonly table: string;
  readonly schema: string;
  readonly partitions: number;

  constructor(
    protected readonly bench: Bench,
    readonly recipe: Recipe,
  ) {
    const { dataset, rows, spelling, codec, batchRecords, partitions = 8 } = recipe;
    const digest = digestOf(dataset.events ?? dataset.source, spelling?.name, codec, batchRecords, partitions);
    this.name = `${dataset.table}_${rows}_${digest}`;
    this.rows = rows;
    this.table = dataset.table;
    this.schema = dataset.schema;
    this.partitions = partitions;
  }

  /** One message a line, each piece ending with a line. */
  async *messages(): AsyncIterable<Buffer> {
    const { dataset, spelling } = this.recipe;
    const respell = await spelling?.prepare(this.bench);
    let index = 0;
    for await (const piece of this.#pieces(dataset.events ?? dataset.source, 'JSONEachRow')) {
      if (!respell) yield piece;
      else
        yield Buffer.from(
          `${linesOf(piece)
            .map((line) => respell(line, index++))
            .join('\n')}\n`,
        );
    }
  }

  nativeBlocks(): AsyncIterable<Buffer> {
    return this.#pieces(this.recipe.dataset.source, 'Native');
  }

  async actual(database: Database): Promise<Record<string, string>> {
    const query = `SELECT ${this.#figures(({ actual }) => `(${actual})`)}`;
    return JSON.parse(await database.sql(query, { ...JSON_OUTPUT, default_format: 'JSONEachRow' }));
  }

  /** The same figures, worked out from the messages' source. */
  expected(): Promise<Record<string, string>> {
    const query = `SELECT ${this.#figures(({ expected }) => expected)} FROM (${this.recipe.dataset.source})`;
    return this.bench.remember(digestOf(query, this.rows), async () =>
      JSON.parse((await this.#select(query, 'JSONEachRow', 0, this.rows)).toString()),
    );
  }

  #figures(sqlOf: (figure: Figure) => string): string {
    return Object.entries(this.recipe.dataset.figures)
      .map(([name, figure]) => `toString(${sqlOf(figure)}) AS ${name}`)
      .join(', ');
  }

  get #pieceRows(): number {
    return Math.min(MAX_PIECE_ROWS, Math.ceil(this.rows / MIN_PIECES));
  }

  async *#pieces(query: string, format: string): AsyncIterable<Buffer> {
    for (let first = 0; first < this.rows; first += this.#pieceRows) {
      yield await this.#select(query, format, first, Math.min(this.#pieceRows, this.rows - first));
    }
  }

  #select(query: string, format: string, first: number, rows: number): Promise<Buffer> {
    return execute(this.bench.stack.clickhouse, query, {
      ...JSON_OUTPUT,
      default_format: format,
      ...(format === 'Native' && { max_block_size: this.#pieceRows }),
      param_first: first,
      param_rows: rows,
    });
  }
}

export function linesOf(piece: Buffer): string[] {
  return piece.toString().trimEnd().split('\n');
}

export function digestOf(...parts: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 8);
}

/** The count and checksum of a table that takes the generated rows for which `condition` holds. */
export function contentOf(table: string, columns: string, condition = 'true'): Record<string, Figure> {
  const hash = `cityHash64(${columns})`;
  return {
    [`${table}_rows`]: { actual: `SELECT count() FROM ${table}`, expected: `countIf(${condition})` },
    [`${table}_checksum`]: { actual: `SELECT sum(${hash}) FROM ${table}`, expected: `sumIf(${hash}, ${condition})` },
  };
}
