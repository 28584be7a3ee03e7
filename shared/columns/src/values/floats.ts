import { digits, POWERS_OF_TEN } from './digits.ts';

const SPLITTER = 2 ** 27 + 1;
const bits = new DataView(new ArrayBuffer(8));

/** The double nearest to the text that `digits` has just scanned. */
export function nearestDouble(bytes: Buffer, start: number, end: number): number {
  const { count } = digits;
  const exponent = digits.point - count;
  let size = Number.NaN;
  if (count <= 15 && Math.abs(exponent) <= 22) {
    // Both operands are exact, so one operation rounds correctly.
    const whole = digits.slice(0, count);
    size = exponent < 0 ? whole / POWERS_OF_TEN[-exponent]! : whole * POWERS_OF_TEN[exponent]!;
  } else if (count <= 18 && exponent < 0 && exponent >= -22) {
    size = divideLong(digits.slice(0, count - 9) * 1e9, digits.slice(count - 9, count), POWERS_OF_TEN[-exponent]!);
  }
  if (Number.isNaN(size)) return Number(bytes.toString('latin1', start, end));
  return digits.negative ? -size : size;
}

/**
 * (high + low) / divisor, all three exact, worked out to about 100 bits. NaN if that is too near halfway between two
 * doubles to tell. Printed doubles have 16 or 17 digits, and this spares each of them a string.
 */
function divideLong(high: number, low: number, divisor: number): number {
  const sum = high + low;
  const quotient = sum / divisor;
  const product = quotient * divisor;
  const quotientHigh = upperHalf(quotient);
  const divisorHigh = upperHalf(divisor);
  const quotientLow = quotient - quotientHigh;
  const divisorLow = divisor - divisorHigh;
  const productError =
    quotientHigh * divisorHigh -
    product +
    quotientHigh * divisorLow +
    quotientLow * divisorHigh +
    quotientLow * divisorLow;
  const correction = (sum - product - productError + (low - (sum - high))) / divisor;
  const result = quotient + correction * (1 + 1e-9);
  return result === quotient + correction * (1 - 1e-9) ? result : Number.NaN;
}

function upperHalf(value: number): number {
  const scaled = value * SPLITTER;
  return scaled - (scaled - value);
}

/**
 * Rounds a double to a float with single precision's range and `precision` significant bits. Rounding twice goes wrong
 * only where the double is exactly halfway, and there the text that it came from, if any, decides.
 */
export function narrow(value: number, precision: number, bytes?: Buffer, start = 0, end = 0): number {
  if (value === 0 || !Number.isFinite(value)) return value;
  bits.setFloat64(0, value);
  if (precision === 24 && (bits.getInt32(4) & 0x0fff_ffff) !== 0) return Math.fround(value);
  const exponent = Math.max(((bits.getUint16(0) >> 4) & 0x7ff) - 1023, -126) - precision + 1;
  bits.setUint32(0, (exponent + 1023) << 20);
  bits.setUint32(4, 0);
  const step = bits.getFloat64(0);
  const steps = Math.abs(value) / step;
  const below = Math.floor(steps);
  let lean = steps - below - 0.5;
  if (lean === 0 && bytes !== undefined) lean = compareText(bytes.toString('latin1', start, end), below, exponent);
  const rounded = lean > 0 || (lean === 0 && below % 2 === 1) ? below + 1 : below;
  return Math.fround(Math.sign(value) * rounded * step);
}

/** The sign of the text's size less (steps + 1/2) times two to the `exponent`. */
function compareText(text: string, steps: number, exponent: number): number {
  const odd = BigInt(steps) * 2n + 1n;
  const halfway = exponent > 0 ? odd << BigInt(exponent - 1) : odd * 5n ** BigInt(1 - exponent);
  // The two agree to 15 digits and a halfway point is no power of ten, so their digits line up.
  const written = /[1-9][\d.]*/.exec(text)![0].replace('.', '');
  const size = Math.max(written.length, String(halfway).length);
  const [left, right] = [written.padEnd(size, '0'), String(halfway).padEnd(size, '0')];
  return left === right ? 0 : left > right ? 1 : -1;
}
