import type { Family } from '../types/column.ts';
import {
  ABSENT,
  BOOL,
  FLOAT,
  fractionKind,
  INSTANT,
  INTEGER,
  LANE_TOKENS,
  LONG,
  NULL,
  NUMBER,
  type Run,
} from '../types/tokens.ts';
import type { Target } from '../values/fields.ts';
import { DISCARD, type Elements, type Members, type TimeKind, Writer } from '../values/writer.ts';
import type { Slot } from './slot.ts';

/** The way to a column during a run. Outside one it leads straight to the column's cell. */
export class Lane extends Writer implements Target {
  readonly lane: Lane = this;
  readonly family: Family;
  /** The place after the last row that has been seen to. */
  filled = 0;
  /** Where its tokens start among the run's. */
  readonly start: number;
  private drained = 0;

  constructor(
    readonly slot: Slot,
    readonly run: Run,
    index: number,
  ) {
    super();
    this.family = slot.column.family;
    this.start = index * LANE_TOKENS * 2;
  }

  /** Where the current row's token is; -1 if the row has given no value. */
  get currentToken(): number {
    return this.filled === this.run.place + 2 ? this.start + this.run.place : -1;
  }

  begin(exact: boolean): Writer {
    const { place } = this.run;
    if (place < 0) return this.slot.cell.begin(exact);
    if (this.filled !== place && !this.skipTo(place)) return DISCARD;
    this.filled = place + 2;
    this.run.turn.given++;
    return this;
  }

  /** In place of a token, for a value that has none. The column is brought up to the current row first. */
  column(): Writer {
    const { run, slot } = this;
    const { place, turn } = run;
    if (this.drained < place) this.drainTo(place);
    else slot.catchUp(turn.position);
    this.drained = place + 2;
    slot.cell.covered = turn.position + 1;
    return slot.column;
  }

  /** Ends a run whose last row is before `place`. */
  finish(place: number): void {
    if (!this.slot.canWait && this.filled < place) this.skipTo(place);
    const end = Math.min(this.filled, place);
    if (this.drained < end) this.drainTo(end);
  }

  reset(): void {
    this.filled = this.drained = 0;
  }

  override integer(value: number): void {
    if ((value | 0) === value) this.put(value, INTEGER);
    else this.putNumber(value, 0, LONG);
  }

  text(bytes: Buffer, start: number, end: number): void {
    if (bytes === this.run.tokens.bytes) this.put(start, end);
    else this.column().text(bytes, start, end);
  }

  null(): void {
    this.put(0, NULL);
  }

  bool(value: boolean): void {
    this.put(value ? 1 : 0, BOOL);
  }

  numberText(bytes: Buffer, start: number, end: number): void {
    if (bytes === this.run.tokens.bytes) this.putNumber(end, start, NUMBER);
    else this.column().numberText(bytes, start, end);
  }

  override shortFraction(unscaled: number, scale: number, bytes: Buffer, start: number, end: number): void {
    if (bytes === this.run.tokens.bytes) this.putNumber(unscaled, start, fractionKind(scale, end - start));
    else this.column().shortFraction(unscaled, scale, bytes, start, end);
  }

  override bigint(value: bigint): void {
    this.column().bigint(value);
  }

  override float(value: number): void {
    this.putNumber(value, 8, FLOAT);
  }

  override float32(value: number): void {
    this.putNumber(value, 4, FLOAT);
  }

  override decimal(unscaled: bigint, scale: number): void {
    this.column().decimal(unscaled, scale);
  }

  override bytes(bytes: Buffer, start: number, end: number): void {
    this.column().bytes(bytes, start, end);
  }

  override symbol(name: Buffer, number: number): void {
    this.column().symbol(name, number);
  }

  override time(ticks: number | bigint, scale: number, kind: TimeKind): void {
    if (typeof ticks === 'number' && kind === 'instant') this.putNumber(ticks, scale, INSTANT);
    else this.column().time(ticks, scale, kind);
  }

  beginArray(): Elements {
    return this.column().beginArray();
  }

  beginObject(): Members {
    return this.column().beginObject();
  }

  private put(first: number, second: number): void {
    const { words } = this.run.tokens;
    const at = this.start + this.run.place;
    words[at] = first;
    words[at + 1] = second;
  }

  private putNumber(value: number, first: number, second: number): void {
    this.run.tokens.numbers[(this.start + this.run.place) >> 1] = value;
    this.put(first, second);
  }

  /** False for a row's second value, which only a cell can settle. */
  private skipTo(place: number): boolean {
    if (this.filled > place) {
      this.run.spoil(place);
      return false;
    }
    const { words } = this.run.tokens;
    for (; this.filled < place; this.filled += 2) words[this.start + this.filled + 1] = ABSENT;
    return true;
  }

  private drainTo(place: number): void {
    const { run, slot, start } = this;
    const { turn } = run;
    const { column, problem } = slot;
    const { position } = turn;
    let at = this.drained;
    if (problem.cause === undefined) slot.catchUp(run.firstRow + at / 2);
    else run.spoil(at);
    while (at < place && problem.cause === undefined) {
      at = column.takeTokens(run.tokens, start + at, start + place) - start;
      if (at === place) break;
      turn.position = run.firstRow + at / 2;
      this.writeOne(start + at);
      if (problem.cause !== undefined) run.spoil(at);
      at += 2;
    }
    turn.position = position;
    this.drained = place;
    slot.cell.covered = run.firstRow + place / 2;
  }

  private writeOne(at: number): void {
    const { tokens } = this.run;
    if (tokens.words[at + 1] === ABSENT) this.slot.fillMissing();
    else tokens.write(at, this.slot.column);
  }
}
