const LONGEST = 256;
const NO_WORDS = new Int32Array(0);

/** A short run of bytes that is expected to come again, compared four bytes at a time. */
export class BytePattern {
  /** 0 while there is none. */
  size = 0;
  private first = 0;
  /** It may overlap the others. */
  private last = 0;
  private middle: Int32Array = NO_WORDS;

  matches(view: DataView, at: number, end: number): boolean {
    const last = this.size - 4;
    if (last < 0 || at + this.size > end) return false;
    if (view.getInt32(at, true) !== this.first || view.getInt32(at + last, true) !== this.last) return false;
    for (let i = 4; i < last; i += 4) if (view.getInt32(at + i, true) !== this.middle[i >> 2]) return false;
    return true;
  }

  /** A run that is too short or too long is not learnt. */
  learn(view: DataView, start: number, end: number): void {
    const size = end - start;
    if (size < 4 || size > LONGEST) return;
    this.size = size;
    this.first = view.getInt32(start, true);
    this.last = view.getInt32(end - 4, true);
    if (this.middle.length < size >> 2) this.middle = new Int32Array(size >> 2);
    for (let i = 4; i < size - 4; i += 4) this.middle[i >> 2] = view.getInt32(start + i, true);
  }
}
