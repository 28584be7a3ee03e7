import type { Finding } from '@viewgate/core';
import {
  aggregatesOf,
  type Call,
  type Expression,
  expressionsOf,
  isAggregate,
  relationsOf,
  type Select,
  sqlOf,
  tablesReadBy,
} from '../../syntax/index.ts';
import { familyOf } from '../engines.ts';
import { listed } from '../finding.ts';
import { baseNameOf, isMeasure, measureOf } from '../measures.ts';
import { computeOnRead } from '../rewrite.ts';
import type { Hop } from '../subject.ts';

/** Window functions in all but name. */
const LOOKS_AT_OTHER_ROWS = /^(neighbor|running[A-Z]\w*|rowNumberIn\w+)$/;
/** Aggregates whose result changes when a row comes twice. */
const COUNTS_ROWS = /^(?!.*Distinct)(count|sum|avg|quantile|median|groupArray)/;

/** `window-function`, `per-block-order` and `per-block-filter`: what needs the whole table, and gets one block. */
export function blockScopeRule(hop: Hop): Finding[] {
  const selects = relationsOf(hop.query)
    .filter((relation) => relation.kind === 'select')
    .filter(({ from }) => tablesReadBy(from).includes(hop.source.name));
  const isReplacing = familyOf(hop.view.target) === 'Replacing';
  const findings: Finding[] = [];
  const add = (rule: string, severity: Finding['severity'], message: string): void => {
    findings.push({ rule, severity, object: hop.view.name, message, ...computeOnRead(hop) });
  };

  const windows = selects
    .flatMap(expressionsOf)
    .filter((part) => part.kind === 'call')
    .filter(({ role, name }) => role === 'window' || LOOKS_AT_OTHER_ROWS.test(name));
  if (windows.length > 0) {
    const calls = listed([...new Set(windows.map((call) => sqlOf(call)))]);
    add(
      'window-function',
      'error',
      `The window of ${calls} is one inserted block: it starts afresh with every insert.`,
    );
  }
  if (selects.some(({ hasLimit }) => hasLimit)) {
    add(
      'per-block-order',
      'error',
      'Its LIMIT applies to each inserted block: it keeps the first rows of every insert, not of the table.',
    );
  } else if (!isReplacing && selects.some(({ hasLimitBy }) => hasLimitBy)) {
    // Merges finish in a Replacing table what LIMIT BY and DISTINCT begin.
    add(
      'per-block-order',
      'error',
      'Its LIMIT BY applies to each inserted block, so every insert adds more rows for the same key.',
    );
  }
  if (selects.some(({ hasFill }) => hasFill)) {
    add(
      'per-block-order',
      'error',
      'Its WITH FILL makes up rows for the gaps in each inserted block, not for those in the table.',
    );
  }
  // Not the aggregates of a joined table, which see all of it.
  const aggregates = new Set<Expression>(selects.flatMap(expressionsOf).filter(isAggregate));
  const isPartial = (expression: Expression): boolean => aggregatesOf(expression).some((call) => aggregates.has(call));
  const groups = (select: Select): boolean =>
    select.isDistinct || select.groupBy.length > 0 || expressionsOf(select).some(isAggregate);
  for (const select of selects) {
    const { having, filters, from } = select;
    const test = [having ?? [], filters].flat().find((condition) => isPartial(condition) && !dropsOnlyZeros(condition));
    if (test) {
      const message = `${test === having ? 'HAVING' : 'WHERE'} ${sqlOf(test)} judges each block's share of a group, so what is kept depends on how rows fall into blocks.`;
      add('per-block-filter', 'error', message);
    }
    const readsGroups = relationsOf(from).some((inner) => selects.some((own) => own === inner && groups(own)));
    const calls = readsGroups ? expressionsOf(select).filter(isAggregate) : [];
    const recount = calls.find((call) => dependsOnGroups(call, call.arguments.filter(isPartial)));
    if (recount) {
      const message = `${sqlOf(recount)} is computed over the groups of one inserted block, so a group that spans blocks counts as several. To count distinct values, store uniqExactState of them.`;
      add('per-block-filter', 'error', message);
    }
  }
  if (familyOf(hop.view.target) === 'plain' && selects.some(({ isDistinct }) => isDistinct)) {
    add(
      'per-block-filter',
      'warning',
      `DISTINCT works within one inserted block, so ${hop.view.target.name} gets a row again with each insert that has it.`,
    );
  }
  return findings;
}

/** Whether the aggregate changes when a group of its subquery is split. `partials` are its arguments that are aggregated there. */
function dependsOnGroups(call: Call, partials: readonly Expression[]): boolean {
  if (call.name.includes('Merge')) return false;
  const name = baseNameOf(call);
  const hasSums = partials.some((partial) => measureOf(partial) === 'sum');
  return hasSums
    ? !/^sum(?!.*Distinct)/.test(name)
    : COUNTS_ROWS.test(name) && !(partials.length > 0 && /^sum/.test(name));
}

/** `count() > 0` and `sum(sign) != 0` leave out only what would add nothing. */
function dropsOnlyZeros(condition: Expression): boolean {
  if (condition.kind !== 'call') return false;
  if (condition.name === 'and' || condition.name === 'or') {
    return condition.arguments.filter(isMeasure).every(dropsOnlyZeros);
  }
  const bound = condition.arguments[1];
  const test = `${condition.name} ${bound?.kind === 'constant' ? bound.sql : ''}`;
  return ['greater 0', 'notEquals 0', 'greaterOrEquals 1', "notEquals ''", 'isNotNull ', 'notEmpty '].includes(test);
}
