import { printable } from '@viewgate/core/wording';

export { counted } from '@viewgate/core/wording';

export const UNKNOWN = '–';

const COMPACT = new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 3 });

export function whole(count: number): string {
  return count.toLocaleString('en-US');
}

export function compact(value: number | null | undefined): string {
  return value == null ? UNKNOWN : COMPACT.format(value < 10 ? Number(value.toPrecision(2)) : value);
}

export function rate(value: number | null | undefined): string {
  return value == null ? UNKNOWN : `${compact(value)}/s`;
}

export function duration(ms: number | null | undefined): string {
  if (ms == null) return UNKNOWN;
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  if (ms < 90_000) return `${Number((ms / 1000).toFixed(ms < 10_000 ? 1 : 0))} s`;
  if (ms < 5_400_000) return `${Math.round(ms / 60_000)} min`;
  return ms < 172_800_000 ? `${Math.round(ms / 3_600_000)} h` : `${Math.round(ms / 86_400_000)} days`;
}

export function ago(time: number | string): string {
  const ms = Date.now() - new Date(time).getTime();
  return ms < 10_000 ? 'just now' : `${duration(ms)} ago`;
}

/** Never rounds a loss up to 100%. */
export function percent(share: number | undefined): string {
  if (share === undefined) return UNKNOWN;
  return share < 1 && share > 0.999 ? '>99.9%' : `${Number((share * 100).toPrecision(3))}%`;
}

/** Without the database, where that is the same as `beside`'s. */
export function shortName(name: string, beside: string = name): string {
  const database = beside.slice(0, beside.indexOf('.') + 1);
  return name.startsWith(database) ? name.slice(database.length) : name;
}

export function sentence(clause: string): string {
  return /^the |^kept /.test(clause) ? clause.charAt(0).toUpperCase() + clause.slice(1) : clause;
}

/** Windows line ends are harmless in a page. */
export function visible(text: string): string {
  return printable(text.replaceAll('\r\n', '\n'));
}
