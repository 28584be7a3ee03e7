import type { TimeKind, Writer } from './writer.ts';

const LAST_DATE_MS = 8.64e15;

const spelled = Buffer.alloc(20);

/** Gives a safe integer to the writer as text, without making a string. */
export function spellInteger(value: number, writer: Writer): void {
  let at = spelled.length;
  let rest = Math.abs(value);
  do {
    const tens = Math.floor(rest / 10);
    spelled[--at] = 0x30 + (rest - tens * 10);
    rest = tens;
  } while (rest > 0);
  if (value < 0) spelled[--at] = 0x2d;
  writer.numberText(spelled, at, spelled.length);
}

export function floatText(value: number): string {
  return Object.is(value, -0) ? '-0' : String(value);
}

/** The number with the fewest digits that is still this single-precision value. */
export function shortestFloat32(value: number): number {
  if (value === 0 || !Number.isFinite(value)) return value;
  for (let digits = 6; digits <= 9; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return short;
  }
  return value;
}

export function decimalText(unscaled: bigint, scale: number): string {
  if (scale === 0) return String(unscaled);
  if (scale < 0 || scale > 100) return `${unscaled}e${-scale}`;
  const digits = String(unscaled < 0n ? -unscaled : unscaled).padStart(scale + 1, '0');
  return `${unscaled < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

/** ISO 8601, or undefined for a time beyond the calendar. */
export function timeText(ticks: bigint, scale: number, kind: TimeKind): string | undefined {
  if (kind === 'clock') return clockText(ticks, scale);
  const perSecond = 10n ** BigInt(scale);
  const fraction = ((ticks % perSecond) + perSecond) % perSecond;
  const milliseconds = Number((ticks - fraction) / perSecond) * (kind === 'date' ? 86_400_000 : 1000);
  if (Math.abs(milliseconds) > LAST_DATE_MS) return undefined;
  const iso = new Date(milliseconds).toISOString();
  if (kind === 'date') return iso.slice(0, iso.indexOf('T'));
  return `${iso.slice(0, -5)}${fractionText(fraction, scale)}${kind === 'instant' ? 'Z' : ''}`;
}

function clockText(ticks: bigint, scale: number): string {
  const perSecond = 10n ** BigInt(scale);
  const size = ticks < 0n ? -ticks : ticks;
  const seconds = size / perSecond;
  const parts = [seconds / 3600n, (seconds / 60n) % 60n, seconds % 60n].map((part) => String(part).padStart(2, '0'));
  return `${ticks < 0n ? '-' : ''}${parts.join(':')}${fractionText(size % perSecond, scale)}`;
}

function fractionText(fraction: bigint, scale: number): string {
  return scale === 0 ? '' : `.${String(fraction).padStart(scale, '0')}`;
}
