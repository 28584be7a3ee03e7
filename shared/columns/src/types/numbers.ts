import { digits, POWERS_OF_TEN } from '../values/digits.ts';
import { narrow, narrowsPlainly, nearestDouble } from '../values/floats.ts';
import { shortestFloat32 } from '../values/spelling.ts';
import type { TimeKind } from '../values/writer.ts';
import type { Family, Problem } from './column.ts';
import { FixedColumn, putBigint, putInteger, putLong, setInteger } from './fixed.ts';
import { FLOAT, FRACTION, INTEGER, LONG, scaleOf, type Tokens } from './tokens.ts';

const NOT_A_NUMBER = 'it is not a number';
const OUT_OF_RANGE = 'it is out of range';
const LONGEST_INTEGER = 78;
const NOT_FINITE = /^ *([+-]?)(?:(nan)|inf|infinity) *$/i;

abstract class NumberColumn extends FixedColumn {
  override bool(value: boolean): void {
    this.integer(value ? 1 : 0);
  }

  override text(bytes: Buffer, start: number, end: number): void {
    this.numberText(bytes, start, end);
  }

  override symbol(_name: Buffer, number: number): void {
    this.integer(number);
  }

  /** A column of numbers takes a time as the count that the producer wrote. */
  override time(ticks: number | bigint, _scale: number, _kind: TimeKind): void {
    if (typeof ticks === 'number') this.integer(ticks);
    else this.bigint(ticks);
  }
}

export class IntegerColumn extends NumberColumn {
  readonly family: Family = 'integer';
  private readonly least: bigint;
  private readonly greatest: bigint;
  private readonly min: number;
  private readonly max: number;

  constructor(type: string, problem: Problem, bits: number, signed: boolean) {
    super(type, problem, bits / 8);
    this.least = signed ? -(1n << BigInt(bits - 1)) : 0n;
    this.greatest = this.least + (1n << BigInt(bits)) - 1n;
    this.min = Number(this.least);
    this.max = Number(this.greatest);
  }

  override integer(value: number): void {
    if (value >= this.min && value <= this.max) putInteger(this.data, this.width, value);
    else this.problem.note(OUT_OF_RANGE);
  }

  override takeTokens({ words, numbers }: Tokens, from: number, to: number): number {
    const { data, width, min, max } = this;
    const view = data.reserve(((to - from) >> 1) * width);
    let { length } = data;
    let at = from;
    for (; at < to; at += 2, length += width) {
      const kind = words[at + 1]!;
      const value = kind === INTEGER ? words[at]! : numbers[at >> 1]!;
      if ((kind !== INTEGER && kind !== LONG) || value < min || value > max) break;
      setInteger(view, length, width, value);
    }
    data.length = length;
    return at;
  }

  override bigint(value: bigint): void {
    if (value >= this.least && value <= this.greatest) putBigint(this.data, this.width, value);
    else this.problem.note(OUT_OF_RANGE);
  }

  override float(value: number): void {
    if (Number.isInteger(value)) this.bigint(BigInt(value));
    else super.float(value);
  }

  override float32(value: number): void {
    this.float(value);
  }

  override numberText(bytes: Buffer, start: number, end: number): void {
    if (!digits.scan(bytes, start, end)) this.problem.note(NOT_A_NUMBER);
    else if (digits.point > LONGEST_INTEGER) this.problem.note(OUT_OF_RANGE);
    else if (digits.count > digits.point) this.problem.note('it is not a whole number');
    else if (!this.putIfLong()) {
      const value = digits.leading(digits.point);
      if (typeof value === 'number') this.integer(value);
      else this.bigint(value);
    }
  }

  /** The quick way for 64-bit ids. Those too near the ends of the range for a double to tell are left out. */
  private putIfLong(): boolean {
    const { point, negative } = digits;
    if (this.width !== 8 || point <= 15 || point > 20) return false;
    const sign = negative ? -1 : 1;
    const billions = sign * digits.slice(0, point - 9);
    if ((billions - 2) * 1e9 <= this.min || (billions + 2) * 1e9 >= this.max) return false;
    putLong(this.data, billions, 1e9, sign * digits.slice(point - 9, point));
    return true;
  }
}

export class DecimalColumn extends NumberColumn {
  readonly family: Family = 'decimal';
  private readonly bound: bigint;

  constructor(
    problem: Problem,
    private readonly precision: number,
    private readonly scale: number,
  ) {
    const width = precision <= 9 ? 4 : precision <= 18 ? 8 : precision <= 38 ? 16 : 32;
    super(`Decimal(${precision}, ${scale})`, problem, width);
    this.bound = 10n ** BigInt(precision);
  }

  override integer(value: number): void {
    const unscaled = this.rescaled(value, 0);
    if (Number.isNaN(unscaled)) super.integer(value);
    else putInteger(this.data, this.width, unscaled);
  }

  override shortFraction(unscaled: number, scale: number, bytes: Buffer, start: number, end: number): void {
    const shifted = this.rescaled(unscaled, scale);
    if (Number.isNaN(shifted)) this.numberText(bytes, start, end);
    else putInteger(this.data, this.width, shifted);
  }

  override takeTokens({ words, numbers }: Tokens, from: number, to: number): number {
    const { data, width } = this;
    const view = data.reserve(((to - from) >> 1) * width);
    let at = from;
    for (; at < to; at += 2, data.length += width) {
      const kind = words[at + 1]!;
      const scale = kind <= FRACTION ? scaleOf(kind) : 0;
      if (scale === 0 && kind !== INTEGER) break;
      const shifted = this.rescaled(scale === 0 ? words[at]! : numbers[at >> 1]!, scale);
      if (Number.isNaN(shifted)) break;
      setInteger(view, data.length, width, shifted);
    }
    return at;
  }

  override decimal(unscaled: bigint, scale: number): void {
    if (scale === this.scale) this.put(unscaled);
    else super.decimal(unscaled, scale);
  }

  override numberText(bytes: Buffer, start: number, end: number): void {
    if (!digits.scan(bytes, start, end)) {
      this.problem.note(NOT_A_NUMBER);
      return;
    }
    const size = digits.point + this.scale;
    if (size > this.precision) {
      this.problem.note(OUT_OF_RANGE);
      return;
    }
    const cut = digits.leading(size);
    const carry = digits.slice(size, size + 1) < 5 ? 0 : digits.negative ? -1 : 1;
    this.put(typeof cut === 'number' ? cut + carry : cut + BigInt(carry));
  }

  /** NaN unless that needs no rounding, and gives a safe integer that is in range. */
  private rescaled(unscaled: number, scale: number): number {
    const shift = this.scale - scale;
    const shifted = shift >= 0 && shift <= 15 ? unscaled * POWERS_OF_TEN[shift]! : Number.NaN;
    return Math.abs(shifted) < (this.precision > 15 ? 2 ** 53 : POWERS_OF_TEN[this.precision]!) ? shifted : Number.NaN;
  }

  private put(unscaled: number | bigint): void {
    if (typeof unscaled === 'bigint') {
      if (unscaled < this.bound && -unscaled < this.bound) putBigint(this.data, this.width, unscaled);
      else this.problem.note(OUT_OF_RANGE);
    } else if (this.precision > 15 || Math.abs(unscaled) < POWERS_OF_TEN[this.precision]!) {
      putInteger(this.data, this.width, unscaled);
    } else this.problem.note(OUT_OF_RANGE);
  }
}

const single = new DataView(new ArrayBuffer(4));

export class FloatColumn extends NumberColumn {
  readonly family: Family = 'float';

  override integer(value: number): void {
    this.float(value);
  }

  override float(value: number): void {
    this.put(this.width === 8 ? value : narrow(value, this.width === 4 ? 24 : 8), Number.isFinite(value));
  }

  override float32(value: number): void {
    if (this.width === 4) this.put(value, false);
    else this.float(this.width === 8 ? shortestFloat32(value) : value);
  }

  override shortFraction(unscaled: number, scale: number, bytes: Buffer, start: number, end: number): void {
    this.longFraction(unscaled / POWERS_OF_TEN[scale]!, bytes, start, end);
  }

  override longFraction(nearest: number, bytes: Buffer, start: number, end: number): void {
    this.put(this.width === 8 ? nearest : narrow(nearest, this.width === 4 ? 24 : 8, bytes, start, end), true);
  }

  override takeTokens({ words, numbers }: Tokens, from: number, to: number): number {
    const { data, width } = this;
    const view = data.reserve(((to - from) >> 1) * width);
    let at = from;
    for (; at < to; at += 2, data.length += width) {
      const kind = words[at + 1]!;
      let value = numbers[at >> 1]!;
      if (kind <= FRACTION) value /= POWERS_OF_TEN[scaleOf(kind)]!;
      else if (kind === INTEGER) value = words[at]!;
      else if (kind !== LONG && (kind !== FLOAT || words[at]! < width)) break;
      if (width === 8) view.setFloat64(data.length, value, true);
      else if (width === 4 && narrowsPlainly(value)) view.setFloat32(data.length, value, true);
      else break;
    }
    return at;
  }

  override numberText(bytes: Buffer, start: number, end: number): void {
    if (digits.scan(bytes, start, end)) {
      this.longFraction(nearestDouble(bytes, start, end), bytes, start, end);
      return;
    }
    const word = end - start < 16 ? NOT_FINITE.exec(bytes.toString('latin1', start, end)) : null;
    if (word === null) this.problem.note(NOT_A_NUMBER);
    else this.put(word[2] ? Number.NaN : Number(`${word[1]}Infinity`), false);
  }

  private put(value: number, wasFinite: boolean): void {
    if (wasFinite && !Number.isFinite(value)) this.problem.note(OUT_OF_RANGE);
    else if (this.width === 8) this.data.float64(value);
    else {
      single.setFloat32(0, value);
      putInteger(this.data, this.width, this.width === 4 ? single.getInt32(0) : single.getInt16(0));
    }
  }
}
