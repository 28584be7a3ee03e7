/** Four words of one cache line, with two bits set in each: at this load about one new key in 30,000 looks seen. */
const KEYS_A_BLOCK = 4;
const FEWEST_BLOCKS = 2 ** 16;
const MOST_BLOCKS = 2 ** 22;

/** Says for certain that a key is new. Past 16 million keys it stays at 64 MB and says so less often. */
export class BloomFilter {
  private readonly words: Int32Array;
  private readonly mask: number;
  private keys = 0;
  /** V8 would drop a read whose result is not kept. */
  prefetched = 0;

  constructor(expectedKeys: number) {
    const blocks = Math.min(
      MOST_BLOCKS,
      Math.max(FEWEST_BLOCKS, 2 ** Math.ceil(Math.log2(expectedKeys / KEYS_A_BLOCK))),
    );
    this.words = new Int32Array(4 * blocks);
    this.mask = blocks - 1;
  }

  get size(): number {
    return this.keys;
  }

  get capacity(): number {
    return (this.mask + 1) * KEYS_A_BLOCK;
  }

  /** A loop of these waits for many blocks at once, and `add` then finds them in the processor's cache. */
  prefetch(first: number): void {
    this.prefetched ^= this.words[4 * (first & this.mask)]!;
  }

  /** Takes the first two words of a key's hash. True if the key may have been added before. */
  add(first: number, second: number): boolean {
    const { words } = this;
    const at = 4 * (first & this.mask);
    // The block uses at most 22 bits of the first word, which leaves 10 for the last pair of bits.
    const a = (1 << second) | (1 << (second >>> 5));
    const b = (1 << (second >>> 10)) | (1 << (second >>> 15));
    const c = (1 << (second >>> 20)) | (1 << (second >>> 25));
    const d = (1 << (first >>> 22)) | (1 << (first >>> 27));
    if (((a & ~words[at]!) | (b & ~words[at + 1]!) | (c & ~words[at + 2]!) | (d & ~words[at + 3]!)) === 0) return true;
    words[at]! |= a;
    words[at + 1]! |= b;
    words[at + 2]! |= c;
    words[at + 3]! |= d;
    this.keys++;
    return false;
  }
}
