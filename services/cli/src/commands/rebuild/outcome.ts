import type { Comparison, Outcome, Request } from '@viewgate/views';
import { counted } from '../../output.ts';

/** A line that can be pasted into a shell. */
export function rollbackLine(view: string, config: string, ...options: string[]): string {
  const words = ['viewgate', 'swap', view, '--rollback', ...options, '--yes', '-c', config];
  const quoted = words.map((word) => (/^[\w./:-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`));
  return `To roll back: ${quoted.join(' ')}`;
}

export function describeOutcome(
  { view, rows, letters, superseded, comparisons, kept, canRollBack }: Outcome,
  { since }: Request,
  config: string,
): string[] {
  const range = since ? ['--since', since.time === 'now' ? 'now' : new Date(since.time).toISOString()] : [];
  return [
    `Rebuilt ${view} from ${counted(rows, 'row')}.`,
    ...comparisons.flatMap(describeComparison),
    letters > 0 && `Wrote ${counted(letters, 'letter')} for rows that throw: see \`viewgate dlq list\`.`,
    superseded > 0 && `Superseded ${counted(superseded, 'older letter')}.`,
    kept.length > 0 && `The old rows are kept in ${kept.join(' and ')}; drop when you are sure.`,
    canRollBack && rollbackLine(view, config, ...range),
  ].filter((line) => line !== false);
}

function describeComparison({ table, oldRows, newRows, isEqual, differences, added, removed }: Comparison): string[] {
  const number = (value: number): string => value.toLocaleString('en-US');
  const verdict = isEqual
    ? `the same${added.length + removed.length > 0 ? ' in the shared columns' : ''}`
    : 'they differ';
  return [
    `${table}: ${counted(oldRows, 'row')} before, ${number(newRows)} after; ${verdict}.`,
    ...(oldRows === 0 ? [] : differences).map(({ column, oldTotal, newTotal }) =>
      oldTotal === undefined || newTotal === undefined || oldTotal === newTotal
        ? `  ${column}: other values`
        : `  ${column}: total ${number(oldTotal)} before, ${number(newTotal)} after`,
    ),
    ...added.map((column) => `  ${column}: added`),
    ...removed.map((column) => `  ${column}: removed`),
  ];
}
