import type { ByteBuffer } from '../storage/bytes.ts';
import { HEX } from '../values/hex.ts';

const REPLACEMENT_CHARACTER = 0xfffd;
/** What each one-letter escape stands for; 0 where there is none. */
const ESCAPED = new Uint8Array(256);
for (const letter of '"\\/bfnrt') ESCAPED[letter.charCodeAt(0)] = JSON.parse(`"\\${letter}"`).charCodeAt(0);

/** Where the first quote, backslash or control character is; `end` if there is none. */
export function plainRunEnd(view: DataView, start: number, end: number): number {
  let at = start;
  for (const last = end - 4; at <= last; at += 4) {
    const word = view.getInt32(at, true);
    // A subtraction sets the top bit of the first byte that is below the number taken from it.
    const controls = (word - 0x20202020) | 0;
    const quotes = ((word ^ 0x22222222) - 0x01010101) | 0;
    const backslashes = ((word ^ 0x5c5c5c5c) - 0x01010101) | 0;
    const found = (controls | quotes | backslashes) & ~word & 0x80808080;
    if (found !== 0) return at + ((31 - Math.clz32(found & (~found + 1))) >> 3);
  }
  for (; at < end; at++) {
    const byte = view.getUint8(at);
    if (byte < 0x20 || byte === 0x22 || byte === 0x5c) break;
  }
  return at;
}

/** Adds what the escape at `at` stands for, and returns where it ends; -1 if it is not valid. */
export function decodeEscape(bytes: Buffer, at: number, end: number, out: ByteBuffer): number {
  if (at + 1 >= end) return -1;
  const simple = ESCAPED[bytes[at + 1]!]!;
  if (simple !== 0) {
    out.byte(simple);
    return at + 2;
  }
  const unit = codeUnit(bytes, at, end);
  if (unit < 0) return -1;
  const next = unit >> 10 === 0x36 ? codeUnit(bytes, at + 6, end) : -1;
  if (next >> 10 === 0x37) {
    putUtf8(out, 0x10000 + ((unit & 0x3ff) << 10) + (next & 0x3ff));
    return at + 12;
  }
  putUtf8(out, unit >> 11 === 0x1b ? REPLACEMENT_CHARACTER : unit);
  return at + 6;
}

/** The value of `\uXXXX`; negative for anything else. */
function codeUnit(bytes: Buffer, at: number, end: number): number {
  if (at + 6 > end || bytes[at] !== 0x5c || bytes[at + 1] !== 0x75) return -1;
  return (
    (HEX[bytes[at + 2]!]! << 12) | (HEX[bytes[at + 3]!]! << 8) | (HEX[bytes[at + 4]!]! << 4) | HEX[bytes[at + 5]!]!
  );
}

function putUtf8(out: ByteBuffer, code: number): void {
  if (code < 0x80) {
    out.byte(code);
    return;
  }
  const trailing = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  const at = out.extend(trailing + 1);
  const { bytes } = out;
  bytes[at] = (0xff80 >> trailing) | (code >> (6 * trailing));
  for (let i = 1; i <= trailing; i++) bytes[at + i] = 0x80 | ((code >> (6 * (trailing - i))) & 0x3f);
}
