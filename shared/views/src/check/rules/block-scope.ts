import type { Finding } from '@viewgate/core';
import { type Expression, expressionsOf, relationsOf, sqlOf, tablesReadBy } from '../../syntax/index.ts';
import { familyOf } from '../engines.ts';
import { listed } from '../finding.ts';
import { isMeasure } from '../measures.ts';
import { computeOnRead } from '../rewrite.ts';
import type { Hop } from '../subject.ts';

/** Window functions in all but name. */
const LOOKS_AT_OTHER_ROWS = /^(neighbor|running[A-Z]\w*|rowNumberIn\w+)$/;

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
  for (const { having } of selects) {
    if (!having || !isMeasure(having) || dropsOnlyZeros(having)) continue;
    const message = `HAVING ${sqlOf(having)} judges each block's share of a group, so what is kept depends on how rows fall into blocks.`;
    add('per-block-filter', 'error', message);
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
