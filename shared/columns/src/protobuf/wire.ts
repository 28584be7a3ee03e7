import { Malformed, Wire } from '../binary/wire.ts';

export const VARINT = 0;
export const FIXED_64 = 1;
export const SIZED = 2;
export const GROUP = 3;
const END_OF_GROUP = 4;
export const FIXED_32 = 5;

export class ProtobufWire extends Wire {
  /** A tag or a length. */
  uint32(): number {
    const low = this.varint();
    if (this.high !== 0) throw new Malformed('a tag or a length has more than 32 bits');
    return low >>> 0;
  }

  /**
   * Reads a value of any type as two words, the first returned and the second left in `high`: the halves of a number,
   * or else where the content starts and ends.
   */
  value(tag: number): number {
    const wireType = tag & 7;
    if (wireType === VARINT) return this.varint();
    return wireType === SIZED ? this.sized() : this.rarerValue(tag);
  }

  sized(): number {
    const start = this.take(this.uint32());
    this.high = this.at;
    return start;
  }

  protected tag(): number {
    const tag = this.uint32();
    if (tag < 8) throw new Malformed('a field has the number 0');
    return tag;
  }

  private rarerValue(tag: number): number {
    const wireType = tag & 7;
    if (wireType === GROUP) return this.group(tag);
    if (wireType !== FIXED_32 && wireType !== FIXED_64) {
      throw new Malformed(`field ${tag >>> 3} has the wire type ${wireType}, which begins no value`);
    }
    const low = this.fixed32();
    this.high = wireType === FIXED_64 ? this.fixed32() : 0;
    return low;
  }

  private group(opening: number): number {
    const start = this.at;
    this.enter();
    for (;;) {
      const end = this.at;
      const tag = this.tag();
      if (tag === opening - GROUP + END_OF_GROUP) {
        this.leave();
        this.high = end;
        return start;
      }
      this.value(tag);
    }
  }
}
