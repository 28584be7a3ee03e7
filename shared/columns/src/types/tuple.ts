import type { Body } from '../storage/body.ts';
import type { ByteBuffer } from '../storage/bytes.ts';
import { Fields } from '../values/fields.ts';
import { DISCARD, type Elements, type Members, type Writer } from '../values/writer.ts';
import { Cell, Turn } from './cells.ts';
import { Column, type Family, type Problem, type Selection } from './column.ts';
import { quoteName } from './type-name.ts';

/** Filled from an array by position or, if its elements have names, from an object. */
export class TupleColumn extends Column implements Elements {
  readonly family: Family = 'other';
  readonly fields: Fields | undefined;
  private readonly turn: Turn = new Turn();
  private readonly cells: readonly Cell[];
  private count = 0;
  private taken = 0;

  constructor(
    problem: Problem,
    private readonly parts: readonly Column[],
    names: readonly string[] | undefined,
  ) {
    const list = parts.map((part, i) => (names ? `${quoteName(names[i]!)} ${part.wireType}` : part.wireType));
    super(`Tuple(${list.join(', ')})`, problem);
    this.native = parts.length > 0 && parts.every((part) => part.native);
    this.cells = parts.map((part) => new Cell(part, this.turn));
    this.fields = names && new Fields(new Map(names.map((name, i) => [name, this.cells[i]!])), () => this.fillRest());
  }

  get length(): number {
    return this.count;
  }

  get byteSize(): number {
    return this.parts.reduce((sum, part) => sum + part.byteSize, 0);
  }

  override get nullableType(): undefined {
    return undefined;
  }

  override beginObject(): Members {
    this.turn.begin(this.count);
    return this.fields ?? super.beginObject();
  }

  override beginArray(): Elements {
    this.taken = 0;
    return this;
  }

  element(): Writer {
    return this.parts[this.taken++] ?? DISCARD;
  }

  endArray(): void {
    if (this.taken !== this.parts.length) this.problem.note(`a tuple needs ${this.parts.length} elements`);
    this.count++;
  }

  /** For an owner that gives each part its value itself. */
  countDirectWrite(): void {
    this.count++;
  }

  override writePrefix(out: ByteBuffer): void {
    for (const part of this.parts) part.writePrefix(out);
  }

  protected zeros(count: number): void {
    for (const part of this.parts) part.fill(count);
    this.count += count;
  }

  protected keep(length: number): void {
    this.count = length;
    for (const part of this.parts) part.truncate(length);
  }

  protected writeValue(out: ByteBuffer, row: number): void {
    for (const part of this.parts) part.writeRowBinary(out, row);
  }

  protected writeValues(body: Body, rows: Selection): void {
    for (const part of this.parts) part.writeNative(body, rows);
  }

  private fillRest(): void {
    if (this.turn.given < this.cells.length) for (const cell of this.cells) if (!cell.given) cell.column.fill();
    this.count++;
  }
}
