import type { Table, View } from '@viewgate/clickhouse';
import type { ColumnSpec } from '@viewgate/core';
import {
  aggregatesOf,
  branchesOf,
  type Call,
  definitionsOf,
  type Expression,
  expressionsOf,
  isAggregate,
  originsOf,
  partsOf,
  type Query,
  type Relation,
  relationsOf,
  type Select,
  tablesReadBy,
} from '../syntax/index.ts';
import { expiringColumnsOf, FLEETING_FUNCTION, isChangeable, isTime, keyColumnsOf, mergingOf } from './tables.ts';

export interface OutputTraits {
  readonly expression: Expression;
  /** Whether the stored rows give the same value now as the inserted ones did. */
  readonly isRepeatable: boolean;
  /** Whether it comes from the clock or from chance. */
  readonly isFleeting: boolean;
  readonly isAggregated: boolean;
  /** The aggregate function whose result it is, but for casts. */
  readonly aggregate?: Call;
  /** Whether it reads a column that the source's merges change. */
  readonly readsMerged: boolean;
  /** The source's time column, if it is that or a rounding down of it. */
  readonly time?: ColumnSpec;
}

/** What decides how far a view's SELECT over stored rows must agree with what it made of each block. */
export interface Feeder {
  readonly view: View;
  readonly source: Table;
  readonly outputs: ReadonlyMap<string, OutputTraits>;
  readonly isAggregating: boolean;
  /** Whether one row can give several. */
  readonly multiplies: boolean;
  /** Whether the outermost SELECT reads the source itself, and not a subquery. */
  readonly isDirect: boolean;
  /** Why the result depends on how rows were cut into blocks. */
  readonly perBlock?: string;
  /** Why other rows may pass now than did then. */
  readonly unsteady?: string;
}

const PER_BLOCK_FUNCTION = /^(rowNumberIn\w+|block(Number|Size)|neighbor|running\w+)$/;
const CAST = /^(_?CAST|to(U?Int|Float|Decimal)\d+)$/i;
const ROUNDING_DOWN = /^(to(Date|Date32|DateTime|DateTime64|Monday|StartOf\w+|TimeZone)|date_?trunc|_?CAST)$/i;

/** `fleeting` are the source's columns that the view may have seen with other values than were stored. */
export function feederOf(view: View, source: Table, query: Query, fleeting: readonly string[]): Feeder {
  const relations = relationsOf(query);
  const selects = relations.filter((relation) => relation.kind === 'select');
  const ownName = `${view.source.database}.${view.source.table}`;
  const readsSource = (relation: Relation): boolean => tablesReadBy(relation).includes(ownName);
  const isOwn = (part: Expression): boolean => part.kind === 'column' && part.table?.name === ownName;
  const unreliable = [...expiringColumnsOf(source), ...fleeting];
  const isFleeting = (part: Expression): boolean =>
    part.kind === 'call'
      ? FLEETING_FUNCTION.test(part.name)
      : part.kind === 'column' && isOwn(part) && fleeting.includes(part.name);

  const changeOf = (part: Expression): string | undefined => {
    if (part.kind === 'call') return isChangeable(part.name) ? `${part.name}()` : undefined;
    if (part.kind === 'subquery') return tablesReadBy(part.relation).find((name) => name !== ownName);
    if (part.kind !== 'column') return undefined;
    return isOwn(part) ? unreliable.find((name) => name === part.name) : part.table?.name;
  };
  const changeIn = (expressions: readonly Expression[]): string | undefined =>
    partsOf(expressions).map(changeOf).find(Boolean);

  const isSummed = ['sums', 'aggregates'].includes(mergingOf(source));
  const keys = keyColumnsOf(source);
  const readsMerged = (expressions: readonly Expression[]): boolean =>
    isSummed && partsOf(expressions).some((part) => part.kind === 'column' && isOwn(part) && !keys.includes(part.name));

  const traitsOf = (expressions: readonly Expression[]): OutputTraits => {
    const expression = expressions[0] as Expression;
    const [core, other] = expressions.flatMap((each) => unwrap(each, CAST));
    const [time, otherTime] = expressions.flatMap((each) => unwrap(each, ROUNDING_DOWN));
    const timeName = time?.kind === 'column' && isOwn(time) && !otherTime ? time.name : undefined;
    return {
      expression,
      isRepeatable: !changeIn(expressions),
      isFleeting: partsOf(expressions).some(isFleeting),
      isAggregated: aggregatesOf(...expressions).length > 0,
      aggregate: core && !other && isAggregate(core) ? core : undefined,
      readsMerged: readsMerged(expressions),
      time: source.columns.find((column) => column.name === timeName && isTime(column)),
    };
  };

  const own = selects.filter(readsSource);
  const filters = own.flatMap((select) => select.filters);
  const joins = relations.filter((relation) => relation.kind === 'join');
  const choosy = joins.find(({ side, strictness }) => side !== 'LEFT' || !/^(ANY|ASOF)$/.test(strictness));
  const changing = changeIn(filters) ?? (choosy && (tablesReadBy(choosy.right)[0] ?? 'a join'));
  const calls = own.flatMap(expressionsOf).filter((part) => part.kind === 'call');
  const names = branchesOf(query)[0]?.outputs.map(({ name }) => name) ?? [];
  const seesItself =
    joins.some(({ right }) => readsSource(right)) ||
    own.flatMap(expressionsOf).some((part) => part.kind === 'subquery' && readsSource(part.relation));
  return {
    view,
    source,
    outputs: new Map(names.map((name) => [name, traitsOf(definitionsOf(query, name))])),
    isAggregating: own.some(isGrouping),
    multiplies:
      relations.some(({ kind }) => kind === 'array-join' || kind === 'union') ||
      calls.some(({ name }) => name === 'arrayJoin'),
    isDirect: query.kind === 'select' && leftmost(query.from).kind === 'table',
    perBlock: seesItself
      ? 'a self-join'
      : readsMerged(filters)
        ? 'a filter on a column that merges change'
        : perBlockClause(own, calls, relations),
    unsteady: changing,
  };
}

/** Such a filter passes other stored rows now than it did when they came. */
export function readsClock({ unsteady = '' }: Feeder): boolean {
  return /^(now|today|yesterday|current|UTC)\w*\(/i.test(unsteady);
}

function isGrouping(select: Select): boolean {
  return select.groupBy.length > 0 || expressionsOf(select).some(isAggregate);
}

function leftmost(relation: Relation): Relation {
  return relation.kind === 'join' || relation.kind === 'array-join' ? leftmost(relation.left) : relation;
}

/** What is left once these functions, with constants for their other arguments, are taken off. */
function unwrap(expression: Expression, wrapper: RegExp): Expression[] {
  return originsOf(expression).flatMap((origin) => {
    if (origin.kind !== 'call' || !wrapper.test(origin.name)) return origin;
    const [inner, more] = origin.arguments.filter((operand) =>
      partsOf([operand]).some((part) => part.kind === 'column' || isAggregate(part)),
    );
    return inner && !more ? unwrap(inner, wrapper) : origin;
  });
}

function perBlockClause(
  selects: readonly Select[],
  calls: readonly Call[],
  relations: readonly Relation[],
): string | undefined {
  const groupsBelow = (select: Select): boolean =>
    relationsOf(select.from).some((inner) => inner.kind === 'select' && selects.includes(inner) && isGrouping(inner));
  if (selects.some(({ hasLimit, hasLimitBy }) => hasLimit || hasLimitBy)) return 'LIMIT';
  if (selects.some(({ hasFill }) => hasFill)) return 'WITH FILL';
  if (selects.some(({ isDistinct }) => isDistinct)) return 'DISTINCT';
  if (selects.some(({ having }) => having && aggregatesOf(having).length > 0)) return 'HAVING';
  if (selects.some((select) => groupsBelow(select) && (isGrouping(select) || select.filters.length > 0))) {
    return 'a query over aggregates';
  }
  if (relations.some((relation) => relation.kind === 'union' && relation.mode !== 'UNION_ALL'))
    return 'a set operation';
  const call = calls.find(({ name, role }) => role === 'window' || PER_BLOCK_FUNCTION.test(name));
  return call && `${call.name}()`;
}
