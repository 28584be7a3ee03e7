import type { Likeness, RowList } from '@viewgate/core';
import type { Body } from '../storage/body.ts';
import { hashBytes } from '../storage/byte-table.ts';
import { ByteBuffer } from '../storage/bytes.ts';
import { Flags } from '../storage/lists.ts';
import { DISCARD, type Elements, type Members, Writer } from '../values/writer.ts';
import type { Tokens } from './tokens.ts';

/** Some rows in the order to send them, or undefined for all as they lie. */
export type Selection = RowList | undefined;

/** What a column holds at its leaves. */
export type Family = 'bool' | 'integer' | 'float' | 'decimal' | 'time' | 'string' | 'other';

/** The first thing wrong with a value. A column shares one with all the columns inside it. */
export class Problem {
  cause: string | undefined = undefined;

  constructor(private readonly onFirst?: () => void) {}

  note(cause: string): void {
    if (this.cause !== undefined) return;
    this.cause = cause;
    this.onFirst?.();
  }

  take(): string | undefined {
    const { cause } = this;
    this.cause = undefined;
    return cause;
  }
}

const scratch = new ByteBuffer();

/**
 * The values of one type: it checks them, keeps them and spells them for ClickHouse. After a problem its contents are
 * unreliable until `truncate`. Nullable is a flag, not a wrapper, so that it costs other values nothing.
 */
export abstract class Column extends Writer {
  abstract readonly family: Family;
  /** False if only RowBinary can carry it. */
  native = true;
  /** Takes a null in the column's place, for a table's column that has a default or is required. */
  onNull: (() => void) | undefined = undefined;
  private nulls: Flags | undefined = undefined;

  constructor(
    /** As it is sent, without Nullable. */
    protected readonly valueType: string,
    protected readonly problem: Problem,
  ) {
    super();
  }

  abstract get length(): number;
  abstract get byteSize(): number;
  /** Adds the default of the type, Nullable aside, `count` times. */
  protected abstract zeros(count: number): void;
  protected abstract keep(length: number): void;
  protected abstract writeValues(body: Body, rows: Selection): void;
  protected abstract writeValue(out: ByteBuffer, row: number): void;

  get nullable(): boolean {
    return this.nulls !== undefined;
  }

  get wireType(): string {
    return this.nullable ? (this.nullableType ?? `Nullable(${this.valueType})`) : this.valueType;
  }

  /** Undefined where not every server has one. */
  get nullableType(): string | undefined {
    return `Nullable(${this.valueType})`;
  }

  makeNullable(): this {
    this.nulls = new Flags();
    return this;
  }

  isNull(row: number): boolean {
    return this.nulls?.has(row) === true;
  }

  /** Adds the type's default. */
  fill(count = 1): void {
    this.nulls?.set(this.length, count);
    this.zeros(count);
  }

  truncate(length: number): void {
    // A column inside a value that has a problem can be short, and what lies past its end is stale.
    if (length > this.length) return;
    this.nulls?.truncate(length);
    this.keep(length);
  }

  null(): void {
    if (this.onNull === undefined) this.fill();
    else this.onNull();
  }

  bool(_value: boolean): void {
    this.problem.note('it is true or false');
  }

  numberText(_bytes: Buffer, _start: number, _end: number): void {
    this.problem.note('it is a number');
  }

  text(_bytes: Buffer, _start: number, _end: number): void {
    this.problem.note('it is a string');
  }

  beginArray(): Elements {
    this.problem.note('it is an array');
    return DISCARD;
  }

  beginObject(): Members {
    this.problem.note('it is an object');
    return DISCARD;
  }

  /** Takes as many of these tokens as it can in one loop, and returns where it stopped. It notes no problem. */
  takeTokens(_tokens: Tokens, from: number, _to: number): number {
    return from;
  }

  /** What Native has before all of a column's data. */
  writePrefix(_out: ByteBuffer): void {}

  writeNative(body: Body, rows: Selection): void {
    if (this.nulls === undefined) this.writeValues(body, rows);
    else this.writeNullable(body, rows, this.nulls);
  }

  /** As `nullableType`, with NULL in the flagged rows. */
  writeNullable(body: Body, rows: Selection, nulls: Flags): void {
    const count = rows?.length ?? this.length;
    const at = body.out.extend(count);
    const { bytes } = body.out;
    for (let i = 0; i < count; i++) bytes[at + i] = nulls.has(rows === undefined ? i : rows[i]!) ? 1 : 0;
    this.writeValues(body, rows);
  }

  writeRowBinary(out: ByteBuffer, row: number): void {
    const isNull = this.isNull(row);
    if (this.nulls !== undefined) out.byte(isNull ? 1 : 0);
    if (!isNull) this.writeValue(out, row);
  }

  likeness(row: number, _kind: Likeness): number {
    scratch.length = 0;
    this.writeValue(scratch, row);
    return hashBytes(scratch.view, 0, scratch.length, 0);
  }
}
