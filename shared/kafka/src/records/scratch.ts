const WINDOW_BYTES = 4096;
const kept = Buffer.allocUnsafeSlow(2 ** 20);

/**
 * Room to build one batch at a time in. Copying from another buffer makes an object each time, and copying within one does
 * not, so the short parts of a source are brought over a window at a time.
 */
class Scratch {
  bytes: Buffer = kept;
  private size = 0;
  /** What the window, which lies after `size`, shows. */
  private source: Buffer | undefined = undefined;
  private from = 0;
  private to = 0;

  begin(size: number): void {
    this.bytes = size + WINDOW_BYTES <= kept.length ? kept : Buffer.allocUnsafe(size + WINDOW_BYTES);
    this.size = size;
    this.source = undefined;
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

  /** The first `length` bytes, good until the next `begin`. */
  end(length: number): Buffer {
    const built = this.bytes.subarray(0, length);
    this.begin(0);
    return built;
  }
}

/** There is one for good, since V8 throws optimised code away when the last object of a class that it uses is collected. */
export const scratch: Scratch = new Scratch();
