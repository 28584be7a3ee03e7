import { viewOf, wordAt } from '../storage/bytes.ts';
import type { Writer } from '../values/writer.ts';

/** Thrown to leave a message that cannot be read. It is no `Error`, since a stack trace costs as much as ten rows. */
export class Malformed {
  constructor(readonly reason: string) {}
}

/** Reads the value at the wire's position into `out`, and moves past it. */
export type Read<W extends Wire> = (wire: W, out: Writer) => void;

const CUT_SHORT = 'it ends in the middle of a value';
const CONTINUES = 0x8080_8080 | 0;
const HIGH_WORD = 0x1_0000_0000;
/** With a high word below this in size, a 64-bit integer is safe as a number. */
const SAFE_HIGH = 0x1f_ffff;

/** A position in one message, and the encodings that Avro and Protobuf share. It never reads past `end`. */
export class Wire {
  bytes: Buffer = Buffer.alloc(0);
  view: DataView = viewOf(this.bytes);
  at = 0;
  end = 0;
  /** The upper 32 bits of the last varint. */
  high = 0;
  depth = 0;

  constructor(private readonly nesting: number) {}

  open(bytes: Buffer, start: number, end: number): void {
    if (this.bytes !== bytes) {
      this.bytes = bytes;
      this.view = viewOf(bytes);
    }
    this.at = start;
    this.end = end;
    this.depth = 0;
  }

  enter(): void {
    if (++this.depth > this.nesting) throw new Malformed(`it is nested deeper than the limit of ${this.nesting}`);
  }

  leave(): void {
    this.depth--;
  }

  /** Moves past `size` bytes, and returns where they start. */
  take(size: number): number {
    const start = this.at;
    if (size > this.end - start) throw new Malformed(CUT_SHORT);
    this.at = start + size;
    return start;
  }

  /** The lower 32 bits, signed. The rest go to `high`. */
  varint(): number {
    // Four bytes at once, which spares a mispredicted branch on the length.
    const word = wordAt(this.view, this.at, this.end);
    const stops = ~word & CONTINUES;
    if (stops === 0) return this.longVarint(word);
    this.high = 0;
    return this.lastGroup(word, stops);
  }

  zigzag64(): number | bigint {
    return unzigzag64(this.varint(), this.high);
  }

  fixed32(): number {
    return this.view.getInt32(this.take(4), true);
  }

  private longVarint(first: number): number {
    this.at += 4;
    const second = wordAt(this.view, this.at, this.end);
    const stops = ~second & CONTINUES;
    const middle = stops === 0 ? bitsOf(second) : this.lastGroup(second, stops);
    this.high = (middle >> 4) | (stops === 0 ? this.topByte() << 24 : 0);
    return bitsOf(first) | (middle << 28);
  }

  /** Moves past the word's bytes up to its first stop, and gives their bits. */
  private lastGroup(word: number, stops: number): number {
    const mask = stops ^ ((stops - 1) | 0);
    this.at += 4 - (Math.clz32(mask) >> 3);
    if (this.at > this.end) throw new Malformed(CUT_SHORT);
    return bitsOf(word & mask);
  }

  /** From a varint's ninth and tenth bytes. */
  private topByte(): number {
    this.at += 4;
    const ninth = this.bytes[this.take(1)]!;
    const tenth = ninth < 0x80 ? 0 : this.bytes[this.take(1)]!;
    if (tenth > 1) throw new Malformed('a number has more than 64 bits');
    return (ninth & 0x7f) | (tenth << 7);
  }
}

/** Seven of each byte. */
export function bitsOf(word: number): number {
  const pairs = (word & 0x007f_007f) | ((word >> 1) & 0x3f80_3f80);
  return (pairs & 0x3fff) | ((pairs >> 2) & 0x0fff_c000);
}

/** A number where that is exact, else a bigint. */
export function signed64(low: number, high: number): number | bigint {
  if (high === low >> 31) return low;
  if (high <= SAFE_HIGH && high >= -SAFE_HIGH) return high * HIGH_WORD + (low >>> 0);
  return (BigInt(high) << 32n) + BigInt(low >>> 0);
}

export function unzigzag32(bits: number): number {
  return (bits >>> 1) ^ -(bits & 1);
}

export function unzigzag64(low: number, high: number): number | bigint {
  if (high === 0) return unzigzag32(low);
  const sign = -(low & 1);
  return signed64(((low >>> 1) | (high << 31)) ^ sign, (high >>> 1) ^ sign);
}

export function writeWhole(out: Writer, value: number | bigint): void {
  if (typeof value === 'number') out.integer(value);
  else out.bigint(value);
}
