import bytes from 'bytes';
import parseDuration from 'parse-duration';
import { z } from 'zod';

/** A setting that is typed as text, or comes from the environment, means what it would mean unquoted. */
function spelled<T>(read: (text: string) => T | undefined, expected: string) {
  return z.union([z.string(), z.number(), z.boolean()], `expected ${expected}`).transform((given, context): T => {
    const value = read(String(given).trim());
    if (value !== undefined) return value;
    context.addIssue({ code: 'custom', message: `expected ${expected}, not ${JSON.stringify(given)}` });
    return z.NEVER;
  });
}

export function wholeNumber(min: number, max: number = Number.MAX_SAFE_INTEGER) {
  const range = max === Number.MAX_SAFE_INTEGER ? `of at least ${min}` : `from ${min} to ${max}`;
  return spelled((text) => {
    const value = text === '' ? Number.NaN : Number(text.replace(/(?<=\d)[_,](?=\d{3}\b|\d{3}_)/g, ''));
    return Number.isInteger(value) && value >= min && value <= max ? value : undefined;
  }, `a whole number ${range}`);
}

export const share = spelled((text) => {
  const value = text.endsWith('%') ? Number(text.slice(0, -1)) / 100 : Number(text);
  return text !== '' && value >= 0 && value <= 1 ? value : undefined;
}, 'a share from 0 to 1, or a percentage');

export const flag = spelled((text) => {
  if (/^(true|yes|on|1)$/i.test(text)) return true;
  return /^(false|no|off|0)$/i.test(text) ? false : undefined;
}, 'true or false');

/** In milliseconds. A number with no unit is refused: seconds and milliseconds are both usual. */
export function readDuration(text: string): number | undefined {
  if (text === '0') return 0;
  // ISO 8601's months and years are left out, since their M would be read as minutes.
  const plain = /^P(\d+D)?(T.+)?$/i.test(text) ? text.replace(/[PT]/gi, '') : text;
  const terms = plain.match(/\d*\.?\d+\s*\p{L}+/gu) ?? [];
  const isAllTerms = terms.join('').replace(/\s/g, '') === plain.replace(/\s/g, '');
  if (!isAllTerms || terms.some((term) => parseDuration(term) === null)) return undefined;
  return parseDuration(plain) ?? undefined;
}

const LONGEST_TIMER_MS = 2 ** 31 - 1;

export function duration(minMs = 0, maxMs: number = LONGEST_TIMER_MS) {
  return spelled(readDuration, 'a duration with a unit, such as 500ms, 30s or 1h')
    .refine((ms) => ms >= minMs, `must be at least ${minMs}ms`)
    .refine((ms) => ms <= maxMs, `must be at most ${Math.floor(maxMs / 86_400_000)} days`)
    .transform(Math.round);
}

/** In bytes; kB, MB and GB are powers of 1,024. */
export const size = spelled(
  (text) => (/^\d+(\.\d+)?\s*(b|[kmg]i?b)?$/i.test(text) && bytes.parse(text.replace(/i/i, ''))) || undefined,
  'a size, such as 512kB or 64MB',
);

export const text = z
  .union([z.string(), z.number()], { error: (issue) => (issue.input === undefined ? undefined : 'expected text') })
  .transform(String)
  .refine((value) => value !== '', 'must not be empty');

/** One value stands for a list of one. */
export function listOf<T extends z.ZodType>(item: T) {
  return z.preprocess((given) => (given === undefined || Array.isArray(given) ? given : [given]), z.array(item).min(1));
}

export const httpUrl = text
  .pipe(z.url({ protocol: /^https?$/, error: 'expected a URL that starts with http:// or https://' }))
  // Else a part of the password would pass for the host, which messages show.
  .refine(
    (url) => !/^\w+:\/\/[^/?#@]*:[^/?#@]*([/#][^?]*|\?[^=]*)@/.test(url),
    'write / ? # in a password as %2F %3F %23, or give the password its own key',
  );

export const topicName = text.refine(
  (name) => /^[\w.-]{1,249}$/.test(name),
  'a topic name has only letters, digits, dots, dashes and underscores',
);

export const secret = z.union([z.string(), z.number()], 'expected text').transform(String);
