import type { RecordCursor, RecordHeader } from '@viewgate/core';

const NO_HEADERS: readonly RecordHeader[] = Object.freeze([]);
/** What `varint` gives for one that is too long. No field may be this low. */
const MALFORMED = -2;

/** Walks the records of one batch, once `prepare` has found them sound. */
export class Cursor implements RecordCursor {
  // Starting as a double lets V8 store offsets past 2^31 in place, with no allocation.
  offset = Number.NaN;
  keyStart = -1;
  keyEnd = -1;
  valueStart = -1;
  valueEnd = -1;
  batchSize = 0;
  /** Where the record's key, value and headers lie, as they are stored. */
  bodyStart = 0;
  private at = 0;
  private thisRecord = 0;
  private nextRecord = 0;
  private timestampAt = 0;
  private headersAt = 0;

  constructor(
    readonly topic: string,
    readonly partition: number,
    readonly bytes: Buffer,
    private readonly end: number,
    private readonly baseOffset: number,
    private readonly baseTimestamp: number,
    /** With LogAppendTime, the broker's time stands for every record. */
    private readonly sameTimestamp: boolean,
  ) {}

  /** Checks every length, and stops before the first record at or after `fromOffset`. Says what is wrong, if anything. */
  prepare(start: number, count: number, fromOffset: number, nextOffset: number): string | undefined {
    let first = start;
    let previous = this.baseOffset - 1;
    this.nextRecord = start;
    this.batchSize = count;
    for (let index = 0; index < count; index++) {
      if (this.nextRecord >= this.end) return `it ends after ${index} of its ${count} records`;
      if (!this.step() || !this.walkHeaders(undefined)) return `record ${index} has lengths that do not add up`;
      if (this.offset <= previous || this.offset >= nextOffset) return `record ${index} has an offset out of order`;
      previous = this.offset;
      if (previous < fromOffset) first = this.nextRecord;
    }
    if (count < 0 || this.nextRecord !== this.end) return `it does not end after its ${count} records`;
    this.nextRecord = first;
    return undefined;
  }

  next(): boolean {
    return this.nextRecord < this.end && this.step();
  }

  mark(): number {
    return this.thisRecord;
  }

  returnTo(mark: number): void {
    this.nextRecord = mark;
    this.step();
  }

  get bodyEnd(): number {
    return this.nextRecord;
  }

  /** Decoded on demand, since most streams never ask. */
  get timestamp(): number {
    if (this.sameTimestamp) return this.baseTimestamp;
    const { bytes } = this;
    let at = this.timestampAt;
    let byte = bytes[at]!;
    const negative = (byte & 1) === 1;
    let magnitude = (byte & 0x7f) >> 1;
    for (let scale = 64; byte >= 0x80; scale *= 128) {
      byte = bytes[++at]!;
      magnitude += (byte & 0x7f) * scale;
    }
    return this.baseTimestamp + (negative ? -magnitude - 1 : magnitude);
  }

  headers(): readonly RecordHeader[] {
    if (this.bytes[this.headersAt] === 0) return NO_HEADERS;
    const headers: RecordHeader[] = [];
    this.walkHeaders(headers);
    return headers;
  }

  private step(): boolean {
    const { bytes } = this;
    this.at = this.thisRecord = this.nextRecord;
    const length = this.varint();
    const recordEnd = this.at + length;
    if (length < 6 || recordEnd > this.end) return false;

    let at = this.at + 1; // attributes, unused
    const timestampAt = at;
    while (at < recordEnd && bytes[at]! >= 0x80) at++;
    if (at - timestampAt >= 10) return false;
    this.timestampAt = timestampAt;
    this.at = at + 1;
    this.offset = this.baseOffset + this.varint();

    this.bodyStart = this.at;
    const keyLength = this.varint();
    if (keyLength < -1 || keyLength > recordEnd - this.at) return false;
    this.keyStart = keyLength < 0 ? -1 : this.at;
    if (keyLength > 0) this.at += keyLength;
    this.keyEnd = keyLength < 0 ? -1 : this.at;

    const valueLength = this.varint();
    if (valueLength < -1 || valueLength > recordEnd - this.at) return false;
    this.valueStart = valueLength < 0 ? -1 : this.at;
    if (valueLength > 0) this.at += valueLength;
    this.valueEnd = valueLength < 0 ? -1 : this.at;

    this.headersAt = this.at;
    this.nextRecord = recordEnd;
    return true;
  }

  /** True if the headers fill the rest of the record exactly. */
  private walkHeaders(into: RecordHeader[] | undefined): boolean {
    const { bytes, nextRecord } = this;
    if (bytes[this.headersAt] === 0) return this.headersAt + 1 === nextRecord;
    this.at = this.headersAt;
    let count = this.varint();
    for (; count > 0; count--) {
      const keyLength = this.varint();
      const keyStart = this.at;
      if (keyLength < 0 || keyLength > nextRecord - keyStart) return false;
      this.at += keyLength;
      const valueLength = this.varint();
      const valueStart = this.at;
      if (valueLength < -1 || valueLength > nextRecord - valueStart) return false;
      if (valueLength > 0) this.at += valueLength;
      into?.push({
        key: bytes.subarray(keyStart, keyStart + keyLength),
        value: valueLength < 0 ? null : bytes.subarray(valueStart, this.at),
      });
    }
    return count === 0 && this.at === nextRecord;
  }

  /** Past the buffer's end it reads zeros, and the caller's check of `at` fails. */
  private varint(): number {
    const { bytes, at } = this;
    const first = bytes[at]!;
    if (first < 0x80) {
      this.at = at + 1;
      return (first >> 1) ^ -(first & 1);
    }
    const second = bytes[at + 1]!;
    if (second >= 0x80) return this.longVarint();
    this.at = at + 2;
    return (((first & 0x7f) >> 1) | (second << 6)) ^ -(first & 1);
  }

  /** Apart, so that the common cases are small enough to be inlined. */
  private longVarint(): number {
    const { bytes } = this;
    let at = this.at;
    let byte = bytes[at++]!;
    let zigzag = byte & 0x7f;
    for (let shift = 7; byte >= 0x80; shift += 7) {
      byte = bytes[at++]!;
      if (shift === 28 && byte > 0x0f) return MALFORMED;
      zigzag |= (byte & 0x7f) << shift;
    }
    this.at = at;
    return (zigzag >>> 1) ^ -(zigzag & 1);
  }
}
