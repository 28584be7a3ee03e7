const WINDOW_BYTES = 4096;
const kept = Buffer.allocUnsafeSlow(2 ** 20);

/**
 * Room to build one batch in, good until the next is made. Copying from another buffer makes an object each time, and
 * copying within one does not, so the short parts of a source are brought over a window at a time.
 */
export class Scratch {
  readonly bytes: Buffer;
  /** What the window, which lies after `size`, shows. */
  private source: Buffer | undefined = undefined;
  private from = 0;
  private to = 0;

  constructor(private readonly size: number) {
    this.bytes = size + WINDOW_BYTES <= kept.length ? kept : Buffer.allocUnsafe(size + WINDOW_BYTES);
  }

  /** Returns where the copy ends. */
  copy(source: Buffer, start: number, end: number, at: number): number {
    const { bytes, size } = this;
    if (end - start > WINDOW_BYTES / 4) return at + source.copy(bytes, at, start, end);
    if (source !== this.source || start < this.from || end > this.to) {
      this.source = source;
      this.from = start;
      this.to = start + source.copy(bytes, size, start, start + WINDOW_BYTES);
    }
    bytes.copyWithin(at, size + start - this.from, size + end - this.from);
    return at + end - start;
  }
}
