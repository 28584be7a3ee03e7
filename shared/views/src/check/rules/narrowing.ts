import { quoteName, quoteString, quoteTable } from '@viewgate/clickhouse';
import type { ColumnSpec, Finding } from '@viewgate/core';
import { type Expression, identifier, isAggregate, originsOf, sqlOf } from '../../syntax/index.ts';
import { headOf } from '../../syntax/outline.ts';
import { engineColumnsOf, isInKey, mergingOf } from '../engines.ts';
import { advice, type Fix, statements } from '../finding.ts';
import { baseNameOf } from '../measures.ts';
import { CHOOSES, fits, type Range, rangeOf, rangeOfType } from '../ranges.ts';
import { modifyQuery } from '../rewrite.ts';
import type { Hop } from '../subject.ts';
import { aggregationOf, bareType, isNullable, isState } from '../types.ts';

interface Loss {
  readonly severity: Finding['severity'];
  readonly effect: string;
}

const ROUNDS = /^(round|roundBankers|floor|ceil|trunc)$/;

/** `narrowing-cast`: the server casts a view's output to the target's types with no check. */
export function narrowingRule(hop: Hop): Finding[] {
  return hop.feeds.flatMap(({ name, column, origins }) => {
    if (!column || isState(column.type)) return [];
    for (const origin of origins) {
      const loss = lossOf(origin.type, column.type, origin) ?? nullLoss(origin.type, column.type);
      if (!loss) continue;
      const message = `${sqlOf(origin)} is ${origin.type}, and ${hop.view.target.name}.${name} is ${column.type}: ${loss.effect}.`;
      const fix = fixFor(hop, column, origin.type);
      return { rule: 'narrowing-cast', severity: loss.severity, object: hop.view.name, message, ...fix };
    }
    return narrowSum(hop, column, origins) ?? [];
  });
}

/** Merges add up in the column's own type, and a view with no column list gives `1 AS hits` a UInt8. */
function narrowSum(hop: Hop, column: ColumnSpec, origins: readonly Expression[]): Finding | undefined {
  const { view } = hop;
  const { target } = view;
  const [type = '', sign] = /^(U?)Int(?:8|16)$/.exec(bareType(column.type)) ?? [];
  if (!type || mergingOf(target, column).kind !== 'sums') return undefined;
  const wider = column.type.replace(type, `${sign}Int64`);
  return {
    rule: 'narrowing-cast',
    severity: origins.some((origin) => origin.kind === 'constant' && origin.sql !== '0') ? 'error' : 'warning',
    object: view.name,
    message: `Merges add up ${target.name}.${column.name}, which is ${type}: a sum above ${rangeOfType(type)?.[1]} wraps round, silently.`,
    ...widen(hop, column.name, wider),
  };
}

/** `expression` is left out for the elements of arrays and maps. */
function lossOf(fromType: string, toType: string, expression?: Expression): Loss | undefined {
  const [from, to] = [headOf(bareType(fromType)), headOf(bareType(toType))];
  if (from.name === to.name && (from.name === 'Array' || from.name === 'Map')) {
    const loss = from.items.map((item, at) => lossOf(item, to.items[at] ?? item)).find(Boolean);
    return loss && expression && !isStored(expression) ? { ...loss, severity: 'warning' } : loss;
  }
  const room = to.name === 'Bool' ? undefined : rangeOfType(toType);
  const range = expression ? rangeOf(expression) : rangeOfType(fromType);
  if (room && range) return fits(range, room) ? undefined : overflow(range, room, expression);

  const isRounded = expression?.kind === 'call' && ROUNDS.test(expression.name);
  const isDecimal = from.name === 'Decimal' && from.items[1] !== '0';
  if (room && (isDecimal || from.name.startsWith('Float')) && !isRounded) {
    return {
      severity: !expression || isStored(expression) ? 'error' : 'warning',
      effect: 'the fraction is cut off, silently',
    };
  }
  if (isDecimal && to.name === 'Decimal' && Number(to.items[1]) < Number(from.items[1]) && !isRounded) {
    return { severity: 'warning', effect: 'the last decimal places are cut off, silently' };
  }
  if (to.name === 'Float32' && (from.name === 'Float64' || (range && !fits(range, [-(2n ** 24n), 2n ** 24n])))) {
    return { severity: !expression || isStored(expression) ? 'warning' : 'info', effect: 'only seven digits are kept' };
  }
  const isWhole = expression?.kind === 'call' && /^(toStartOf|dateTrunc|toMonday)/.test(expression.name);
  if (!isWhole && precisionOf(to) < precisionOf(from)) {
    return {
      severity: 'info',
      effect: `the ${to.name.startsWith('DateTime') ? 'fraction of a second' : 'time of day'} is cut off`,
    };
  }
  return undefined;
}

/** An error where the source's own type allows such values; for computed ones, the types say little about what occurs. */
function overflow(range: Range, room: Range, expression: Expression | undefined): Loss {
  const effect = `a value outside ${room[0]} to ${room[1]} wraps round, silently`;
  const lacksOnlyTopBit = room[1] >= 2n ** 63n - 1n && range[0] >= room[0] && range[1] <= room[1] * 2n + 1n;
  const [summand] =
    expression && isAggregate(expression) && baseNameOf(expression) === 'sum' ? expression.arguments : [];
  const summandRange = summand && isStored(summand) ? rangeOf(summand) : undefined;
  const isSure =
    !expression ||
    isStored(expression) ||
    (summandRange !== undefined && !fits(summandRange, room)) ||
    (isAggregate(expression) && room[1] < 2n ** 16n);
  return { severity: isSure && !lacksOnlyTopBit ? 'error' : 'warning', effect };
}

/** Whether the value is one that a table holds, or a constant. */
function isStored(expression: Expression): boolean {
  return originsOf(expression).some((origin) => {
    if (origin.kind !== 'call') return origin.kind !== 'subquery';
    return CHOOSES.test(baseNameOf(origin)) && origin.arguments.slice(0, 1).every(isStored);
  });
}

/** In decimal places of a second; NaN for what is no time. */
function precisionOf({ name, items }: ReturnType<typeof headOf>): number {
  if (name === 'DateTime64') return Number(items[0]);
  if (name === 'DateTime') return 0;
  return name === 'Date' || name === 'Date32' ? -1 : Number.NaN;
}

function nullLoss(from: string, to: string): Loss | undefined {
  const takesNull = isNullable(to) || /^(Variant|Dynamic|JSON)/.test(to);
  return isNullable(from) && !takesNull ? { severity: 'info', effect: 'a NULL makes the view throw' } : undefined;
}

function widen(hop: Hop, name: string, type: string): Fix {
  const { target, select } = hop.view;
  const alter = `ALTER TABLE ${quoteTable(target)} MODIFY COLUMN ${quoteName(name)} ${type}`;
  if (!target.table.startsWith('.inner')) return statements([alter]);
  // An inner table is read through its view, which casts to types of its own until its query changes.
  const cast = `CAST(${identifier(name)}, ${quoteString(type)}) AS ${identifier(name)}`;
  return statements([alter, modifyQuery(hop, `SELECT * REPLACE (${cast}) FROM (${select})`)]);
}

function fixFor(hop: Hop, column: ColumnSpec, type: string): Fix {
  const { target, select } = hop.view;
  const { name } = column;
  if (!isInKey(target, name) && !engineColumnsOf(target).includes(name)) {
    const isSimple = column.type.startsWith('SimpleAggregateFunction');
    const plain = isNullable(type) || isNullable(column.type) ? `Nullable(${bareType(type)})` : bareType(type);
    const wider = isSimple ? `SimpleAggregateFunction(${aggregationOf(column.type).name}, ${plain})` : plain;
    return widen(hop, name, wider);
  }
  if (isNullable(type) && !isNullable(column.type)) return advice(`Say what a NULL in ${name} becomes, with ifNull.`);
  const isChecked = rangeOfType(column.type) !== undefined;
  const cast = `${isChecked ? 'accurateCast' : 'CAST'}(${identifier(name)}, ${quoteString(bareType(column.type))})`;
  const note = isChecked ? 'make the view throw on a value that does not fit' : 'say that the cast is meant';
  return statements(
    [modifyQuery(hop, `SELECT * REPLACE (${cast} AS ${identifier(name)}) FROM (${select})`)],
    `The type of a key column cannot change, so ${note}.`,
  );
}
