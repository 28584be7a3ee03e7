import type { ByteBuffer } from '../storage/bytes.ts';
import { HEX } from '../values/hex.ts';

const REPLACEMENT_CHARACTER = 0xfffd;
/** What each one-letter escape stands for; 0 where there is none. */
const ESCAPED = new Uint8Array(256);
for (const letter of '"\\/bfnrt') ESCAPED[letter.charCodeAt(0)] = JSON.parse(`"\\${letter}"`).charCodeAt(0);

/** Where the first quote, backslash or control character is; `end` if there is none. */
export function plainRunEnd(view: DataView, start: number, end: number): number {
  let at = start;
  for (const last = end - 4; at <= last; at = (at + 4) | 0) {
    const found = specialBytes(view.getInt32(at, true));
    if (found !== 0) return at + firstOf(found);
  }
  for (; at < end; at++) {
    const byte = view.getUint8(at);
    if (byte < 0x20 || byte === 0x22 || byte === 0x5c) break;
  }
  return at;
}

/**
 * A subtraction sets the top bit of the first byte that is below the number taken from it. Flipping one bit puts the
 * quote next to the control characters, so that one subtraction finds both.
 */
function specialBytes(word: number): number {
  return (((word ^ 0x02020202) - 0x21212121) | ((word ^ 0x5c5c5c5c) - 0x01010101)) & ~word & 0x80808080;
}

function firstOf(found: number): number {
  return (31 - Math.clz32(found & (~found + 1))) >> 3;
}

/**
 * Adds a string from `start` on to `out`, without its escapes. Returns where it stopped: at the closing quote, or
 * else at `end`, a control character or an escape that is not valid.
 */
export function unescapeString(bytes: Buffer, view: DataView, start: number, end: number, out: ByteBuffer): number {
  // No escape is shorter than what it stands for.
  const target = out.reserve(end - start);
  let size = out.length;
  let at = start;
  while (at < end) {
    if (at + 4 <= end) {
      const word = view.getInt32(at, true);
      const found = specialBytes(word);
      const plain = found === 0 ? 4 : firstOf(found);
      target.setInt32(size, word, true);
      size += plain;
      at += plain;
      if (found === 0) continue;
    }
    const byte = bytes[at]!;
    if (byte === 0x5c) {
      let code = at + 1 < end ? ESCAPED[bytes[at + 1]!]! : 0;
      let length = 2;
      if (code === 0) {
        code = codePoint(bytes, at, end);
        if (code < 0) break;
        length = code > 0xffff ? 12 : 6;
      }
      size = putUtf8(target, size, code);
      at += length;
    } else if (byte < 0x20 || byte === 0x22) break;
    else {
      target.setUint8(size++, byte);
      at++;
    }
  }
  out.length = size;
  return at;
}

/** Of one `\u` escape or a pair of them; negative if there is none. */
function codePoint(bytes: Buffer, at: number, end: number): number {
  const unit = codeUnit(bytes, at, end);
  if (unit >> 11 !== 0x1b) return unit;
  const next = unit >> 10 === 0x36 ? codeUnit(bytes, at + 6, end) : -1;
  return next >> 10 === 0x37 ? 0x10000 + ((unit & 0x3ff) << 10) + (next & 0x3ff) : REPLACEMENT_CHARACTER;
}

/** The value of `\uXXXX`; negative for anything else. */
function codeUnit(bytes: Buffer, at: number, end: number): number {
  if (at + 6 > end || bytes[at] !== 0x5c || bytes[at + 1] !== 0x75) return -1;
  return (
    (HEX[bytes[at + 2]!]! << 12) | (HEX[bytes[at + 3]!]! << 8) | (HEX[bytes[at + 4]!]! << 4) | HEX[bytes[at + 5]!]!
  );
}

function putUtf8(target: DataView, at: number, code: number): number {
  if (code < 0x80) {
    target.setUint8(at, code);
    return at + 1;
  }
  const trailing = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  target.setUint8(at, (0xff80 >> trailing) | (code >> (6 * trailing)));
  for (let i = 1; i <= trailing; i++) target.setUint8(at + i, 0x80 | ((code >> (6 * (trailing - i))) & 0x3f));
  return at + trailing + 1;
}
