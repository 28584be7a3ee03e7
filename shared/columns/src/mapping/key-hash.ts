import type { ByteBuffer } from '../storage/bytes.ts';
import type { NumberList } from '../storage/lists.ts';

const C1 = 0x239b961b;
const C2 = 0xab0e9789 | 0;
const C3 = 0x38b34ae5;
const C4 = 0xa1e38b93 | 0;

/**
 * Adds the four words of MurmurHash3 (x86, 128 bits, seed 0), and uses up `key`. Ledgers hold these hashes, so they must
 * never change.
 */
export function pushKeyHash(key: ByteBuffer, hashes: NumberList): void {
  const size = key.length;
  // Zeros after the tail leave its hash as it is, and let it be read as words.
  const view = key.reserve(16);
  view.setFloat64(size, 0);
  view.setFloat64(size + 8, 0);
  let h1 = 0;
  let h2 = 0;
  let h3 = 0;
  let h4 = 0;
  for (let at = 0; at < size; at += 16) {
    const isFull = at + 16 <= size;
    h1 ^= Math.imul(rotate(Math.imul(view.getInt32(at, true), C1), 15), C2);
    if (isFull) h1 = (Math.imul(rotate(h1, 19) + h2, 5) + 0x561ccd1b) | 0;
    h2 ^= Math.imul(rotate(Math.imul(view.getInt32(at + 4, true), C2), 16), C3);
    if (isFull) h2 = (Math.imul(rotate(h2, 17) + h3, 5) + 0x0bcaa747) | 0;
    h3 ^= Math.imul(rotate(Math.imul(view.getInt32(at + 8, true), C3), 17), C4);
    if (isFull) h3 = (Math.imul(rotate(h3, 15) + h4, 5) + (0x96cd1c35 | 0)) | 0;
    h4 ^= Math.imul(rotate(Math.imul(view.getInt32(at + 12, true), C4), 18), C1);
    if (isFull) h4 = (Math.imul(rotate(h4, 13) + h1, 5) + 0x32ac3b17) | 0;
  }
  h1 = ((h1 ^ size) + (h2 ^ size) + (h3 ^ size) + (h4 ^ size)) | 0;
  h2 = avalanche(((h2 ^ size) + h1) | 0);
  h3 = avalanche(((h3 ^ size) + h1) | 0);
  h4 = avalanche(((h4 ^ size) + h1) | 0);
  h1 = (avalanche(h1) + h2 + h3 + h4) | 0;
  const words = hashes.reserve(4);
  const first = hashes.length;
  hashes.length = first + 4;
  words[first] = h1;
  words[first + 1] = h2 + h1;
  words[first + 2] = h3 + h1;
  words[first + 3] = h4 + h1;
}

function rotate(word: number, bits: number): number {
  return (word << bits) | (word >>> (32 - bits));
}

function avalanche(word: number): number {
  const once = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return twice ^ (twice >>> 16);
}
