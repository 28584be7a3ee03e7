import { Malformed, unzigzag32, Wire } from '../binary/wire.ts';

/** Nulls and empty records take no bytes, so a message's size does not bound their number. This does, on top of it. */
const MAX_EMPTY_VALUES = 65_536;

export class AvroWire extends Wire {
  private emptyValuesLeft = 0;

  override open(bytes: Buffer, start: number, end: number): void {
    super.open(bytes, start, end);
    this.emptyValuesLeft = MAX_EMPTY_VALUES + end - start;
  }

  int(): number {
    const low = this.varint();
    if (this.high !== 0) throw new Malformed('an int, a length or an index has more than 32 bits');
    return unzigzag32(low);
  }

  /** Moves past a string or bytes, and returns where its content starts. */
  sized(): number {
    const size = this.int();
    if (size < 0) throw new Malformed('a length is negative');
    return this.take(size);
  }

  /** How many elements the next block of an array or a map has; 0 at its end. */
  blockCount(): number {
    const count = this.int();
    if (count >= 0) return count;
    // A negative count is followed by the block's size in bytes, which only helps those who skip it unchecked.
    this.int();
    return -count;
  }

  /** Picks a union's branch or an enum's symbol. */
  index(count: number, of: string): number {
    const index = this.int();
    if (index < 0 || index >= count) throw new Malformed(`${of} has ${count} choices, and no number ${index}`);
    return index;
  }

  countEmpty(values: number): void {
    this.emptyValuesLeft -= values;
    if (this.emptyValuesLeft < 0) throw new Malformed(`it has over ${MAX_EMPTY_VALUES} values that take no bytes`);
  }

  expectEnd(): void {
    const left = this.end - this.at;
    if (left > 0) throw new Malformed(`${left === 1 ? '1 byte is' : `${left} bytes are`} left after the value`);
  }
}
