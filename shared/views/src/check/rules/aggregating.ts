import { quoteName, quoteTable } from '@viewgate/clickhouse';
import type { ColumnSpec, Finding } from '@viewgate/core';
import { isAggregate, sqlOf } from '../../syntax/index.ts';
import { familyOf, isInKey, type Merging, mergingOf } from '../engines.ts';
import { advice, type Fix, listed, statements } from '../finding.ts';
import { isMeasure, type Measure, measureOf } from '../measures.ts';
import { type Print, rewritten, swapTarget } from '../rewrite.ts';
import type { Feed, Hop } from '../subject.ts';
import { bareType, isState } from '../types.ts';

interface Measured extends Feed {
  readonly column: ColumnSpec;
  readonly measure: Measure;
  readonly merging: Merging['kind'];
}

/** For each way to merge, what it does, and the measures that it gets wrong. */
const HARM: Partial<Record<Merging['kind'], readonly [string, readonly Measure[]]>> = {
  sums: ['merges add those results up', ['min', 'max', 'any', 'pick', 'lossy', 'unknown']],
  'keeps-any': ['merges keep just one of those results', ['sum', 'min', 'max', 'pick', 'lossy', 'unknown']],
  'keeps-last': ['merges keep just the last of those results', ['sum', 'lossy']],
  'keeps-all': ['no query can combine those results', ['lossy']],
};

/** `prefer-aggregating`: a view gives one result for each block, and its target must be able to combine them. */
export function aggregatingRule(hop: Hop): Finding[] {
  const { name: object, target } = hop.view;
  const measured = hop.feeds.flatMap((feed): Measured | [] => {
    const { column, expression } = feed;
    if (!column || !isMeasure(expression) || isInKey(target, column.name)) return [];
    return { ...feed, column, measure: measureOf(expression), merging: mergingOf(target, column).kind };
  });
  const harmed = measured.filter(({ merging, measure, column, expression }) => {
    // A state in the wrong column is another rule's.
    if (isState(expression.type) !== isState(column.type)) return false;
    if (isState(column.type) && merging === 'keeps-all') return false;
    return HARM[merging]?.[1].includes(measure);
  });
  if (harmed.length === 0 || familyOf(target) === undefined) return [];

  const what = listed(harmed.map(({ name, expression }) => `${sqlOf(expression)} AS ${name}`));
  const harm = listed([...new Set(harmed.map(({ merging }) => HARM[merging]?.[0] ?? ''))]);
  const message = `It computes ${what} for each block, and in ${target.name}, a ${target.engine}, ${harm}.`;
  const isSure = ({ merging, measure }: Measured): boolean =>
    merging !== 'keeps-all' && !(merging === 'sums' && measure === 'unknown');
  const fix = inPlace(hop, harmed) ?? withStates(hop, measured);
  return [{ rule: 'prefer-aggregating', severity: harmed.some(isSure) ? 'error' : 'warning', object, message, ...fix }];
}

/** The type under which a finished result can be combined with no state. */
function simpleTypeOf({ measure, column }: Pick<Measured, 'measure' | 'column'>): string | undefined {
  const type = column.type.startsWith('Nullable') ? column.type : bareType(column.type);
  if (measure === 'min' || measure === 'max' || measure === 'any')
    return `SimpleAggregateFunction(${measure}, ${type})`;
  if (measure !== 'sum' || !/^(U?Int|Float|Decimal)/.test(bareType(type))) return undefined;
  // `sum` insists on the widest type of its kind.
  return `SimpleAggregateFunction(${/^(U?Int|Float)64$/.test(bareType(type)) ? 'sum' : 'sumWithOverflow'}, ${type})`;
}

function inPlace({ view: { target } }: Hop, harmed: readonly Measured[]): Fix | undefined {
  if (familyOf(target) !== 'Aggregating' || !harmed.every(simpleTypeOf)) return undefined;
  const changes = harmed.map((feed) => `MODIFY COLUMN ${quoteName(feed.name)} ${simpleTypeOf(feed)}`);
  return statements(
    [`ALTER TABLE ${quoteTable(target)} ${changes.join(', ')}`],
    'Rows that are already merged stay wrong: `viewgate backfill` rebuilds them.',
  );
}

function withStates(hop: Hop, measured: readonly Measured[]): Fix {
  const types = new Map<string, string>();
  const outputs = new Map<string, (print: Print) => string>();
  const finished = measured.filter(({ column }) => !column.type.includes('AggregateFunction('));
  for (const feed of finished) {
    const { name, expression } = feed;
    const simple = simpleTypeOf(feed);
    if (simple) types.set(name, simple);
    else if (isAggregate(expression) && !expression.name.includes('Merge')) {
      const parameters = expression.parameters.map((parameter) => sqlOf(parameter)).join(', ');
      const operands = expression.arguments.map(({ type }) => type.replace(/^LowCardinality\((.*)\)$/s, '$1'));
      types.set(
        name,
        `AggregateFunction(${[expression.name + (parameters && `(${parameters})`), ...operands].join(', ')})`,
      );
      outputs.set(name, (print) => print({ ...expression, name: `${expression.name}State` }));
    }
  }
  const select = outputs.size === 0 ? hop.view.select : rewritten(hop, { outputs });
  if (select && types.size === finished.length) {
    // In a plain MergeTree the sort key did not have to tell the groups apart.
    const addToKey = hop.feeds
      .filter(({ name, column, expression }) => column && !isMeasure(expression) && !isInKey(hop.view.target, name))
      .map(({ name }) => name);
    return swapTarget(hop, select, { family: 'Aggregating', types, addToKey });
  }
  return advice(
    'Make the target an AggregatingMergeTree. Store each aggregate by itself, with -State in an AggregateFunction column, and compute with them after -Merge when reading.',
  );
}
