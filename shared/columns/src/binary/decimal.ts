import type { Writer } from '../values/writer.ts';
import { Malformed } from './wire.ts';

// Far past any column, and small enough that arithmetic on such a number stays quick.
const MAX_BYTES = 1024;
const MAX_SCALE = 16_383;

/** Writes a decimal whose unscaled value is in big-endian two's complement, as Java's `BigInteger` gives it. */
export function writeDecimal(out: Writer, bytes: Buffer, start: number, end: number, scale: number): void {
  const size = end - start;
  if (size > MAX_BYTES) throw new Malformed(`a decimal has ${size} bytes, and the limit is ${MAX_BYTES}`);
  if (Math.abs(scale) > MAX_SCALE) throw new Malformed(`a decimal has scale ${scale}, and the limit is ${MAX_SCALE}`);
  out.decimal(unscaled(bytes, start, size), scale);
}

function unscaled(bytes: Buffer, start: number, size: number): bigint {
  if (size === 0) return 0n;
  if (size <= 6) return BigInt(bytes.readIntBE(start, size));
  return BigInt.asIntN(size * 8, BigInt(`0x${bytes.toString('hex', start, start + size)}`));
}
