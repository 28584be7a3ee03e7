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

  /** Moves past a string, bytes or a message, and returns where its content starts. */
  sized(): number {
    return this.take(this.uint32());
  }

  /** Moves past the value that follows this tag, and returns where its content ends. */
  skip(tag: number): number {
    if (tag < 8) throw new Malformed('a field has the number 0');
    switch (tag & 7) {
      case VARINT:
        this.varint();
        break;
      case SIZED:
        this.sized();
        break;
      case FIXED_64:
        this.take(8);
        break;
      case FIXED_32:
        this.take(4);
        break;
      case GROUP:
        return this.skipGroup(tag);
      default:
        throw new Malformed(`field ${tag >>> 3} has the wire type ${tag & 7}, which begins no value`);
    }
    return this.at;
  }

  private skipGroup(opening: number): number {
    this.enter();
    for (;;) {
      const end = this.at;
      const tag = this.uint32();
      if (tag === opening - GROUP + END_OF_GROUP) {
        this.leave();
        return end;
      }
      this.skip(tag);
    }
  }
}
