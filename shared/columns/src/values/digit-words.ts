// A word is four bytes of text, read little-endian, XOR 0x30303030.

/** How many of the word's bytes are digits before the first that is not. */
export function leadingDigits(word: number): number {
  const others = ((word + 0x76767676) | word) & 0x80808080;
  return (32 - Math.clz32(~others & (others - 1))) >> 3;
}

/** The number that the word's first `count` digits spell; `count` is 0 to 4. */
export function valueOfDigits(word: number, count: number): number {
  // In two steps, because a shift by 32 is one by nothing.
  const half = 16 - count * 4;
  const padded = (word << half) << half;
  const pairs = (Math.imul(padded, 10) + (padded >> 8)) & 0x00ff00ff;
  return (Math.imul(pairs, 100) + (pairs >> 16)) & 0xffff;
}
