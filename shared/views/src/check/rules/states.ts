import { quoteString } from '@viewgate/clickhouse';
import type { Finding } from '@viewgate/core';
import { type Expression, isAggregate, sqlOf } from '../../syntax/index.ts';
import { mergingOf } from '../engines.ts';
import { advice, type Fix, statements } from '../finding.ts';
import { isMeasure, type Measure, measureOf } from '../measures.ts';
import { modifyQuery, type Print, rewritten } from '../rewrite.ts';
import type { Feed, Hop } from '../subject.ts';
import { aggregationOf, bareType, isState } from '../types.ts';

/** What each function of a SimpleAggregateFunction column combines rightly. */
const COMBINES: Readonly<Record<string, readonly Measure[]>> = {
  sum: ['sum'],
  sumWithOverflow: ['sum'],
  min: ['min', 'any'],
  max: ['max', 'any'],
  any: ['any', 'pick', 'min', 'max'],
  anyLast: ['any', 'pick', 'min', 'max'],
};

type Mend = (print: Print) => string;

/** `state-function`: an output that is not what its column's aggregate function takes. */
export function statesRule(hop: Hop): Finding[] {
  const problems = hop.feeds.flatMap((feed) => {
    const problem = problemOf(feed, hop);
    return problem ? { feed, ...problem } : [];
  });
  // The server refuses a new query that leaves one of them unmended.
  const outputs = new Map(problems.flatMap(({ feed, mend }) => (mend ? [[feed.name, mend] as const] : [])));
  const select = outputs.size === problems.length ? rewritten(hop, { outputs }) : undefined;
  return problems.map(({ feed, message, mend }) => {
    const fix: Fix = select
      ? statements([modifyQuery(hop, select)])
      : advice(
          `Write ${feed.name} as ${mend?.(sqlOf) ?? `a value of the type ${feed.column?.type}`}, or change the column.`,
        );
    return { rule: 'state-function', severity: 'error', object: hop.view.name, message, ...fix };
  });
}

function problemOf(feed: Feed, { view }: Hop): { message: string; mend?: Mend } | undefined {
  const { name, expression, column } = feed;
  if (!column) return undefined;
  const gives = `${view.target.name}.${name} is ${column.type}, but ${sqlOf(expression)} gives`;
  const call = isAggregate(expression) ? expression : undefined;

  if (isState(column.type)) {
    const mend = stateFor(column.type, expression);
    if (feed.isForeignState)
      return { message: `${gives} another state, ${expression.type}: every insert fails.`, mend };
    // Text may be a state that another system serialised.
    if (isState(expression.type) || (!call && bareType(expression.type) === 'String')) return undefined;
    return {
      message: `${gives} a plain ${expression.type}, which is no state and cannot be stored or merged as one.`,
      mend,
    };
  }
  if (isState(expression.type)) {
    const mend: Mend = (print) =>
      call ? print({ ...call, name: call.name.replace('State', '') }) : `finalizeAggregation(${print(expression)})`;
    return { message: `${gives} an aggregate state, which that column cannot merge.`, mend };
  }

  const merging = mergingOf(view.target, column);
  if (merging.kind !== 'applies' || !isMeasure(expression)) return undefined;
  const measure = measureOf(expression);
  if (measure === 'unknown' || (COMBINES[merging.name] ?? [measure]).includes(measure)) return undefined;
  const isSwappable = call?.arguments.length === 1 && measure !== 'lossy' && !call.name.includes('Merge');
  return {
    message: `${gives} one result for each block, and taking the ${merging.name} of those is not the result for all rows.`,
    mend: isSwappable ? (print): string => print({ ...call, name: merging.name }) : undefined,
  };
}

/** The column's own function, over the arguments that the view has now. */
function stateFor(type: string, expression: Expression): Mend | undefined {
  const { name, parameters, argumentTypes } = aggregationOf(type);
  const call = isAggregate(expression) ? expression : undefined;
  if (call?.name === `${name}Merge`) return (print) => print({ ...call, name: `${name}MergeState` });
  const given = call?.arguments ?? [expression];
  const hasCondition = call !== undefined && /If(State)?$/.test(call.name) && !name.endsWith('If');
  const values = hasCondition ? given.slice(0, -1) : given;
  const isTooFew = values.length < argumentTypes.length;
  if (isTooFew || given.some(({ type: from }) => isState(from)) || (!call && isMeasure(expression))) return undefined;

  return (print) => {
    const operands = values.slice(0, argumentTypes.length).map((value, at) => {
      const wanted = argumentTypes[at] ?? '';
      return value.type === wanted ? print(value) : `accurateCast(${print(value)}, ${quoteString(wanted)})`;
    });
    if (!call)
      return `initializeAggregation(${[quoteString(`${name}State${parameters}`), ...(operands.length > 0 ? operands : ['1'])].join(', ')})`;
    const condition = hasCondition ? given.slice(-1).map((operand) => print(operand)) : [];
    return `${name}State${hasCondition ? 'If' : ''}${parameters}(${[...operands, ...condition].join(', ')})`;
  };
}
