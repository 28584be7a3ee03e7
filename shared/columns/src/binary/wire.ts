import { viewOf } from '../storage/bytes.ts';
import type { Writer } from '../values/writer.ts';

/** Thrown to leave a message that cannot be read. It is no `Error`, since a stack trace costs as much as ten rows. */
export class Malformed {
  constructor(readonly reason: string) {}
}

/** Reads the value at the wire's position into `out`, and moves past it. */
export type Read<W extends Wire> = (wire: W, out: Writer) => void;

const HIGH_WORD = 0x1_0000_0000;
/** With a high word below this in size, a 64-bit integer is safe as a number. */
const SAFE_HIGH = 0x1f_ffff;

/** A position in one message, and the encodings that Avro and Protobuf share. It never reads past `end`. */
export class Wire {
  bytes: Buffer = Buffer.alloc(0);
  at = 0;
  end = 0;
  /** The upper 32 bits of the last varint. */
  high = 0;
  depth = 0;

  constructor(private readonly nesting: number) {}

  open(bytes: Buffer, start: number, end: number): void {
    if (this.bytes !== bytes) this.bytes = bytes;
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
    if (size > this.end - start) throw new Malformed('it ends in the middle of a value');
    this.at = start + size;
    return start;
  }

  /** The lower 32 bits, signed. The rest go to `high`. */
  varint(): number {
    const { bytes, end } = this;
    let at = this.at;
    let low = 0;
    for (let shift = 0; shift < 28 && at < end; shift += 7) {
      const byte = bytes[at++]!;
      low |= (byte & 0x7f) << shift;
      if (byte < 0x80) {
        this.at = at;
        this.high = 0;
        return low;
      }
    }
    this.at = at;
    return this.restOfVarint(low);
  }

  zigzag64(): number | bigint {
    return unzigzag64(this.varint(), this.high);
  }

  fixed32(): number {
    return viewOf(this.bytes).getInt32(this.take(4), true);
  }

  private restOfVarint(first28Bits: number): number {
    let byte = this.bytes[this.take(1)]!;
    const low = first28Bits | (byte << 28);
    let high = (byte & 0x7f) >> 4;
    for (let shift = 3; byte >= 0x80; shift += 7) {
      byte = this.bytes[this.take(1)]!;
      if (shift === 31 && byte > 1) throw new Malformed('a number has more than 64 bits');
      high |= (byte & 0x7f) << shift;
    }
    this.high = high;
    return low;
  }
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
