const LONGEST = 256;
const NO_WORDS = new Int32Array(0);

/**
 * A short run of text that is expected to come again. A double compares eight bytes at once: text has no zero byte to
 * spell -0, and a NaN only fails to match.
 */
export class BytePattern {
  /** 0 while there is none. */
  size = 0;
  /** The two ends, which may overlap: of eight bytes each, or of four in a run too short for that. */
  private head = Number.NaN;
  private tail = Number.NaN;
  private middle: Int32Array = NO_WORDS;

  matches(view: DataView, at: number, end: number): boolean {
    const { size } = this;
    const stop = (at + size) | 0;
    if (size === 0 || stop > end) return false;
    if (size < 8) return view.getInt32(at, true) === this.head && view.getInt32(stop - 4, true) === this.tail;
    if (view.getFloat64(at, true) !== this.head || view.getFloat64(stop - 8, true) !== this.tail) return false;
    return size <= 16 || this.matchesMiddle(view, at);
  }

  /** A run that is too short or too long is not learnt. */
  learn(view: DataView, start: number, end: number): void {
    const size = end - start;
    if (size < 4 || size > LONGEST) return;
    this.size = size;
    this.head = size < 8 ? view.getInt32(start, true) : view.getFloat64(start, true);
    this.tail = size < 8 ? view.getInt32(end - 4, true) : view.getFloat64(end - 8, true);
    if (this.middle.length < size >> 2) this.middle = new Int32Array(size >> 2);
    for (let i = 8; i < size - 8; i += 4) this.middle[i >> 2] = view.getInt32(start + i, true);
  }

  private matchesMiddle(view: DataView, at: number): boolean {
    for (let i = 8; i < this.size - 8; i += 4) if (view.getInt32(at + i, true) !== this.middle[i >> 2]) return false;
    return true;
  }
}
