import { isSyntax, namesIn, type Table, tokenize } from '@viewgate/clickhouse';
import type { ColumnSpec } from '@viewgate/core';
import { clausesOf, headOf } from '../syntax/outline.ts';
import { aggregationOf, isNumber, isState } from './types.ts';

export const STORAGE_KEYWORDS = ['PARTITION', 'PRIMARY', 'ORDER', 'SAMPLE', 'TTL', 'SETTINGS'];

/** `Summing` for a ReplicatedSummingMergeTree, `plain` for a MergeTree, and nothing for other engines. */
export function familyOf({ engine }: Table): string | undefined {
  const family = /^(?:Replicated|Shared)?(\w*)MergeTree$/.exec(engine)?.[1];
  return family === '' ? 'plain' : family;
}

export function replicationOf({ engine }: Table): string {
  return /^(Replicated|Shared)/.exec(engine)?.[0] ?? '';
}

/** The sign, the version, or the columns to sum. */
export function engineArgumentsOf(table: Table): string[] {
  return headOf(table.engineFull).items.filter((item) => !item.startsWith("'"));
}

export function engineColumnsOf(table: Table): string[] {
  return [...namesIn(engineArgumentsOf(table).join())];
}

export function hasTimeToLive(table: Table): boolean {
  return clausesOf(table.engineFull, STORAGE_KEYWORDS).some(({ keyword }) => keyword === 'TTL');
}

export function settingOf(table: Table, name: string): string | undefined {
  const tokens = tokenize(table.engineFull);
  const at = tokens.findLastIndex((token, index) => isSyntax(token, name) && isSyntax(tokens[index + 1], '='));
  return at < 0 ? undefined : tokens[at + 2]?.text;
}

export function isInKey(table: Table, column: string): boolean {
  return namesIn(`${table.sortingKey}, ${table.partitionKey}`).has(column);
}

/** What a merge does with a column's values in rows of equal sort key. */
export type Merging =
  | { readonly kind: 'keeps-all' | 'keeps-any' | 'keeps-last' | 'sums' | 'merges-states' }
  | { readonly kind: 'applies'; readonly name: string };

export function mergingOf(table: Table, { name, type }: ColumnSpec): Merging {
  const family = familyOf(table);
  if (family === 'Replacing' || family === 'Coalescing') return { kind: 'keeps-last' };
  if (family !== 'Summing' && family !== 'Aggregating') return { kind: 'keeps-all' };
  const chosen = engineColumnsOf(table);
  if (isInKey(table, name) || (chosen.length > 0 && !chosen.includes(name.split('.')[0] ?? name))) {
    return { kind: 'keeps-any' };
  }
  if (isState(type)) return { kind: 'merges-states' };
  if (headOf(type).name === 'SimpleAggregateFunction') return { kind: 'applies', name: aggregationOf(type).name };
  // The arrays of a Nested column whose name ends in Map are summed by key.
  return { kind: family === 'Summing' && (isNumber(type) || /Map(\.|$)/.test(name)) ? 'sums' : 'keeps-any' };
}
