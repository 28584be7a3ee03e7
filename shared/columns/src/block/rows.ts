import type { EncodedRows, Likeness, RowList, TableRows } from '@viewgate/core';
import type { Slot } from '../mapping/slot.ts';
import type { TableBuilder } from '../mapping/table.ts';
import { Body } from '../storage/body.ts';
import { ByteBuffer } from '../storage/bytes.ts';
import type { Selection } from '../types/column.ts';

const [ABSENT, NULL] = [0xffff_ffff, 0xffff_fffe];
const DEFAULT_BLOCK_SIZE = 65_409;
/** Whatever the user's profile says, RowBinary must be read as one chunk, with JSON in its binary form. */
const ROW_BINARY_SETTINGS = {
  max_insert_block_size_bytes: '0',
  input_format_max_block_size_bytes: '0',
  input_format_max_block_wait_ms: '0',
  input_format_binary_read_json_as_string: '0',
  format_binary_max_string_size: '0',
};

/** A table's finished rows. They are sent unsorted: sorting here costs at least as much as it saves the server. */
export class FinishedRows implements TableRows {
  readonly table: string;
  readonly count: number;
  readonly keyHashes: Uint32Array | undefined;
  private readonly bytesPerRow: number;
  /** The same for every body of the block, so that its views cut their output alike on each send. */
  private readonly settings: EncodedRows['settings'];

  /** `spare` outlives the block, and serves its first large body. */
  constructor(
    private readonly builder: TableBuilder,
    private spare: ByteBuffer | undefined,
  ) {
    this.table = builder.shape.name;
    this.count = builder.count;
    this.keyHashes = builder.keys?.hashes.values.subarray(0, this.count * 4);
    this.bytesPerRow = builder.settle() / this.count;
    const { slots } = builder;
    const isAlwaysNative =
      slots.some((slot) => !slot.serverFills) &&
      slots.every((slot) => slot.column.native && (!slot.serverFills || canAskForDefault(slot)));
    const blockSize = String(Math.max(this.count, DEFAULT_BLOCK_SIZE));
    this.settings = isAlwaysNative ? undefined : { ...ROW_BINARY_SETTINGS, max_block_size: blockSize };
  }

  recordOf(row: number): number {
    return this.builder.records.values[row]!;
  }

  itemOf(row: number): number {
    return this.builder.items.values[row]!;
  }

  encode(rows: RowList, wanted?: readonly string[]): EncodedRows {
    const sent = this.builder.slots
      .filter(({ name }) => wanted?.includes(name) ?? true)
      .map((slot) => ({ slot, defaults: slot.serverFills ? slot.absent.countIn(rows) : 0 }))
      .filter(({ defaults }) => defaults === 0 || defaults < rows.length);
    const slots = sent.length > 0 ? sent.map(({ slot }) => slot) : this.builder.slots.slice(0, 1);
    const partial = new Set(sent.filter(({ defaults }) => defaults > 0).map(({ slot }) => slot));
    const isNative =
      sent.length > 0 && slots.every(({ column }) => column.native) && [...partial].every(canAskForDefault);
    const selection = this.isWhole(rows) ? undefined : rows;
    const body = new Body(wanted ? undefined : this.bufferFor(rows.length, isNative && selection === undefined));
    const columns = slots.map(({ name }) => name);
    if (isNative) writeNative(body, slots, partial, selection, rows.length);
    else writeRowBinary(body.out, slots, rows);
    return {
      format: isNative ? 'Native' : 'RowBinaryWithDefaults',
      columns,
      body: body.chunks(),
      settings: this.settings,
    };
  }

  likeness(rows: RowList, column: string, kind: Likeness): Uint32Array | undefined {
    const slot = this.builder.slots.find(({ name }) => name === column);
    if (slot === undefined) return undefined;
    const hashes = new Uint32Array(rows.length);
    for (let i = 0; i < rows.length; i++) {
      const row = rows[i]!;
      if (slot.serverFills && slot.absent.has(row)) hashes[i] = ABSENT;
      else hashes[i] = slot.column.isNull(row) ? NULL : slot.column.likeness(row, kind);
    }
    return hashes;
  }

  private isWhole(rows: RowList): boolean {
    if (rows.length !== this.count) return false;
    for (let i = 0; i < rows.length; i++) if (rows[i] !== i) return false;
    return true;
  }

  private bufferFor(rows: number, isMostlyShared: boolean): ByteBuffer {
    const size = Math.ceil(isMostlyShared ? 1024 : 256 + rows * this.bytesPerRow);
    if (this.spare === undefined || rows * 2 < this.count) return new ByteBuffer(size);
    const { spare } = this;
    this.spare = undefined;
    spare.length = 0;
    spare.extend(size);
    return spare;
  }
}

/** In Native only a NULL can ask for the default, which fails for a type that holds NULLs itself or cannot be Nullable. */
function canAskForDefault({ column }: Slot): boolean {
  return !column.nullable && column.nullableType !== undefined;
}

function writeNative(
  body: Body,
  slots: readonly Slot[],
  partial: ReadonlySet<Slot>,
  rows: Selection,
  count: number,
): void {
  const { out } = body;
  out.varint(slots.length);
  out.varint(count);
  for (const slot of slots) {
    const { column } = slot;
    out.string(slot.name);
    out.string(partial.has(slot) ? column.nullableType! : column.wireType);
    if (count === 0) continue;
    column.writePrefix(out);
    if (partial.has(slot)) column.writeNullable(body, rows, slot.absent);
    else column.writeNative(body, rows);
  }
}

function writeRowBinary(out: ByteBuffer, slots: readonly Slot[], rows: RowList): void {
  for (let i = 0; i < rows.length; i++) {
    const row = rows[i]!;
    for (const slot of slots) {
      const asksDefault = slot.serverFills && slot.absent.has(row);
      out.byte(asksDefault ? 1 : 0);
      if (!asksDefault) slot.column.writeRowBinary(out, row);
    }
  }
}
