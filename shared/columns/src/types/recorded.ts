import type { Body } from '../storage/body.ts';
import { ByteBuffer } from '../storage/bytes.ts';
import { NumberList } from '../storage/lists.ts';
import { Recording } from '../values/recording.ts';
import type { Elements, Members, TimeKind } from '../values/writer.ts';
import { Column, type Family } from './column.ts';

/** A column that must see a whole value before it knows how to store it. It keeps values as RowBinary. */
export abstract class RecordedColumn extends Column {
  readonly family: Family = 'other';
  override native = false;
  protected readonly recording: Recording = new Recording(() => this.store());
  private readonly data: ByteBuffer = new ByteBuffer();
  private readonly ends: NumberList = new NumberList();

  /** Spells the recorded value, or notes a problem. */
  protected abstract encode(out: ByteBuffer): void;

  get length(): number {
    return this.ends.length;
  }

  get byteSize(): number {
    return this.data.length + this.ends.length * 4;
  }

  override bool(value: boolean): void {
    this.recording.reset().bool(value);
  }

  override integer(value: number): void {
    this.recording.reset().integer(value);
  }

  override float(value: number): void {
    this.recording.reset().float(value);
  }

  override float32(value: number): void {
    this.recording.reset().float32(value);
  }

  override numberText(bytes: Buffer, start: number, end: number): void {
    this.recording.reset().numberText(bytes, start, end);
  }

  override text(bytes: Buffer, start: number, end: number): void {
    this.recording.reset().text(bytes, start, end);
  }

  override symbol(name: Buffer, number: number): void {
    this.recording.reset().symbol(name, number);
  }

  override decimal(unscaled: bigint, scale: number): void {
    this.recording.reset().decimal(unscaled, scale);
  }

  override time(ticks: number | bigint, scale: number, kind: TimeKind): void {
    this.recording.reset().time(ticks, scale, kind);
  }

  override beginArray(): Elements {
    return this.recording.reset().beginArray();
  }

  override beginObject(): Members {
    return this.recording.reset().beginObject();
  }

  protected zeros(count: number): void {
    for (let i = 0; i < count; i++) this.recording.reset().null();
  }

  protected keep(length: number): void {
    this.ends.length = length;
    this.data.length = this.ends.startOf(length);
  }

  protected writeValue(out: ByteBuffer, row: number): void {
    out.copyFrom(this.data, this.ends.startOf(row), this.ends.values[row]!);
  }

  protected writeValues(_body: Body): void {
    throw new Error(`${this.valueType} is sent as RowBinary only`);
  }

  private store(): void {
    this.encode(this.data);
    this.ends.push(this.data.length);
  }
}

/** Puts a recorded value through a spare column, and spells it as RowBinary if that column takes it. */
export class Converter {
  constructor(
    readonly column: Column,
    private readonly problem: { take(): string | undefined },
  ) {}

  /** Returns the problem, if there is one; nothing is written then. */
  convert(recording: Recording, node: number, out: ByteBuffer): string | undefined {
    recording.replay(node, this.column);
    const cause = this.problem.take();
    if (cause === undefined) this.column.writeRowBinary(out, 0);
    this.column.truncate(0);
    return cause;
  }
}
