import { viewOf } from '../storage/bytes.ts';
import type { Writer } from '../values/writer.ts';
import { Turn } from './cells.ts';

/** Enough to make a column's set-up cheap, and few enough that the messages stay in the processor's cache. */
export const MOST_RUN_ROWS = 128;
/** The tokens that a lane has room for. With a power of two, the lanes of a wide table would share a few cache lines. */
export const LANE_TOKENS = MOST_RUN_ROWS + 8;

// A token is two words, and for some a double. A string's words are where it starts and ends. The others have one of
// these as the second.
/** The first word is the value. */
export const INTEGER = -1;
export const NULL = -2;
export const ABSENT = -3;
/** The double is the value, a safe integer. */
export const LONG = -4;
/** A number's text, from the first word to the double. */
export const NUMBER = -5;
/** The first word is 1 or 0. */
export const BOOL = -6;
/** The double counts ticks since the epoch, and the first word is their scale. */
export const INSTANT = -7;
/** The double is the value. The first word is its width in bytes. */
export const FLOAT = -8;
/**
 * Less the scale, and less 16 times the length of its text, which starts at the first word. The double is unscaled. A
 * scale of 0 stands for a longer number, and the double is then the one nearest to it.
 */
export const FRACTION = -16;

/** Values that wait to go into their columns together, which lets each column keep its state in registers. */
export class Tokens {
  words: Int32Array = new Int32Array(0);
  numbers: Float64Array = new Float64Array(0);
  /** What the strings lie in. */
  bytes: Buffer = Buffer.alloc(0);
  view: DataView = viewOf(this.bytes);

  open(bytes: Buffer, count: number): void {
    if (this.numbers.length < count) {
      this.words = new Int32Array(count * 2);
      this.numbers = new Float64Array(count);
    }
    if (this.bytes === bytes) return;
    this.bytes = bytes;
    this.view = viewOf(bytes);
  }

  /** Any token but `ABSENT`. */
  write(at: number, writer: Writer): void {
    const { bytes } = this;
    const first = this.words[at]!;
    const kind = this.words[at + 1]!;
    if (kind >= 0) writer.text(bytes, first, kind);
    else if (kind === INTEGER) writer.integer(first);
    else if (kind === NULL) writer.null();
    else if (kind === BOOL) writer.bool(first === 1);
    else if (kind === LONG) writer.integer(this.numbers[at >> 1]!);
    else if (kind === NUMBER) writer.numberText(bytes, first, this.numbers[at >> 1]! | 0);
    else if (kind === INSTANT) writer.time(this.numbers[at >> 1]!, first, 'instant');
    else if (kind === FLOAT && first === 4) writer.float32(this.numbers[at >> 1]!);
    else if (kind === FLOAT) writer.float(this.numbers[at >> 1]!);
    else if (scaleOf(kind) === 0) writer.longFraction(this.numbers[at >> 1]!, bytes, first, first + lengthOf(kind));
    else writer.shortFraction(this.numbers[at >> 1]!, scaleOf(kind), bytes, first, first + lengthOf(kind));
  }
}

export function fractionKind(scale: number, length: number): number {
  return FRACTION - scale - (length << 4);
}

export function scaleOf(kind: number): number {
  return (FRACTION - kind) & 15;
}

function lengthOf(kind: number): number {
  return (FRACTION - kind) >> 4;
}

/** Some rows whose simple values wait as tokens. If anything is wrong with one of them, all are taken back. */
export class Run {
  /** Where the current row's token is within each lane; -1 while there is no run. */
  place = -1;
  firstRow = 0;
  /** How many have been committed. */
  rows = 0;
  /** Each row's record, counted from the run's first. Routes send those between them elsewhere. */
  readonly records: Uint16Array = new Uint16Array(MOST_RUN_ROWS);
  /** The place of the first row that cannot be kept. */
  spoiledAt = 0;
  readonly tokens: Tokens = new Tokens();

  constructor(readonly turn: Turn) {}

  /** Whether a row was begun and not committed. */
  get isCut(): boolean {
    return this.place === this.rows * 2;
  }

  spoil(place: number): void {
    this.spoiledAt = Math.min(this.spoiledAt, place);
  }
}

/** For objects that have no lanes. */
export const NO_RUN: Run = new Run(new Turn());
