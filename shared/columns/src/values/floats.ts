import { digits, POWERS_OF_TEN } from './digits.ts';

const SPLITTER = 2 ** 27 + 1;
/** Within this, nothing in `scaledDouble` overflows or loses bits to underflow. */
const LARGEST_POWER = 250;
const LARGEST_FLOAT32 = 2 ** 128 - 2 ** 104;
const bits = new DataView(new ArrayBuffer(8));

/** Each power of ten from the least on, as the nearest double and what that lacks. */
const POWERS = new Float64Array(4 * LARGEST_POWER + 2);
for (let power = 0, exact = 1n; power <= LARGEST_POWER; power++, exact *= 10n) {
  const large = Number(exact);
  const largeRest = Number(exact - BigInt(large));
  const small = 1 / large;
  const shortfall = 1 - small * large - productError(small, large) - small * largeRest;
  POWERS.set([large, largeRest], 2 * (LARGEST_POWER + power));
  POWERS.set([small, shortfall * small], 2 * (LARGEST_POWER - power));
}

/** The double nearest to the text that `digits` has just scanned. */
export function nearestDouble(bytes: Buffer, start: number, end: number): number {
  const { count, point } = digits;
  const cut = Math.min(count, 15);
  const size =
    count > 20
      ? Number.NaN
      : scaledDouble(digits.slice(0, cut), POWERS_OF_TEN[count - cut]!, digits.slice(cut, count), point - count);
  if (Number.isNaN(size)) return Number(bytes.toString('latin1', start, end));
  return digits.negative ? -size : size;
}

/**
 * The double nearest to (high * shift + low) * 10^power, where all are exact and `low` is below `shift`. It is worked out
 * to about 90 bits, and is NaN if that is too near halfway between two doubles to tell. This spares each number a string.
 */
export function scaledDouble(high: number, shift: number, low: number, power: number): number {
  if (power < -LARGEST_POWER || power > LARGEST_POWER) return Number.NaN;
  const factor = POWERS[2 * (LARGEST_POWER + power)]!;
  const factorRest = POWERS[2 * (LARGEST_POWER + power) + 1]!;
  const whole = high * shift;
  const product = whole * factor;
  const correction = productError(whole, factor) + whole * factorRest + (productError(high, shift) + low) * factor;
  const result = product + correction * (1 + 1e-12);
  return result === product + correction * (1 - 1e-12) ? result : Number.NaN;
}

/** Exactly what rounding takes from `left * right`. */
function productError(left: number, right: number): number {
  const leftHigh = upperHalf(left);
  const rightHigh = upperHalf(right);
  const leftLow = left - leftHigh;
  const rightLow = right - rightHigh;
  return leftHigh * rightHigh - left * right + leftHigh * rightLow + leftLow * rightHigh + leftLow * rightLow;
}

function upperHalf(value: number): number {
  const scaled = value * SPLITTER;
  return scaled - (scaled - value);
}

/** True only if the double is in single precision's range, and not halfway between two of its values. */
export function narrowsPlainly(value: number): boolean {
  bits.setFloat64(0, value);
  return Math.abs(value) <= LARGEST_FLOAT32 && ((bits.getInt32(4) & 0x0fff_ffff) !== 0 || Math.fround(value) === value);
}

/**
 * Rounds a double to a float with single precision's range and `precision` significant bits. Rounding twice goes wrong
 * only where the double is exactly halfway, and there the text that it came from, if any, decides.
 */
export function narrow(value: number, precision: number, bytes?: Buffer, start = 0, end = 0): number {
  if (value === 0 || !Number.isFinite(value)) return value;
  if (precision === 24 && narrowsPlainly(value)) return Math.fround(value);
  bits.setFloat64(0, value);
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
