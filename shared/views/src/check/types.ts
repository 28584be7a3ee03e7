import { headOf } from '../syntax/outline.ts';

export function isState(type: string): boolean {
  return headOf(type).name === 'AggregateFunction';
}

/** Without the wrappers that change no value. */
export function bareType(type: string): string {
  const { name, items } = headOf(type);
  const isWrapper = ['LowCardinality', 'Nullable', 'SimpleAggregateFunction'].includes(name);
  return isWrapper ? bareType(items.at(-1) ?? '') : type;
}

export function isNullable(type: string): boolean {
  const { name, items } = headOf(type);
  const isWrapper = name === 'LowCardinality' || name === 'SimpleAggregateFunction';
  return isWrapper ? isNullable(items.at(-1) ?? '') : name === 'Nullable';
}

export function isNumber(type: string): boolean {
  return /^(U?Int\d|B?Float|Decimal)/.test(bareType(type));
}

/** Of an AggregateFunction or a SimpleAggregateFunction. `parameters` come with their brackets. */
export function aggregationOf(type: string): { name: string; parameters: string; argumentTypes: string[] } {
  // The format's version may come first.
  const [call = '', ...argumentTypes] = headOf(type).items.filter((item) => !/^\d+$/.test(item));
  const { name } = headOf(call);
  return { name, parameters: call.slice(name.length), argumentTypes };
}
