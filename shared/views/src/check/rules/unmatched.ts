import { quoteName, quoteString, quoteTable } from '@viewgate/clickhouse';
import type { Finding } from '@viewgate/core';
import { identifier } from '../../syntax/index.ts';
import { engineColumnsOf, isInKey } from '../engines.ts';
import { advice, type Fix, listed, statements } from '../finding.ts';
import { modifyQuery } from '../rewrite.ts';
import type { Feed, Hop, Subject } from '../subject.ts';

/** `unmatched-column`: outputs are matched to the target's columns by name, not by position. */
export function unmatchedRule(hop: Hop, { filled, hops }: Subject): Finding[] {
  const { view, feeds } = hop;
  const { target } = view;
  const finding = { rule: 'unmatched-column', object: view.name };
  const own = new Set(feeds.map(({ name }) => name));
  // Views that share a target may each fill columns of their own.
  const isShared = (name: string): boolean =>
    hops.some((other) => other.view.target === target && other.feeds.some((feed) => feed.name === name)) ||
    Boolean(filled.get(target)?.has(name));
  const unfilled = target.columns.filter(
    ({ name, defaultKind }) => !defaultKind && !own.has(name) && !own.has(name.split('.')[0] ?? '') && !isShared(name),
  );
  const names = unfilled.map(({ name }) => name);
  // A Nested column may be given whole.
  const isUsed = ({ name }: Feed): boolean => target.columns.some((column) => column.name.startsWith(`${name}.`));
  const dropped = feeds.filter((feed) => !feed.column && !isUsed(feed));

  if (dropped.length > 0) {
    const left = names.length > 0 ? `, while ${listed(names)} gets only its default` : '';
    const message = `${target.name} has no column for ${listed(dropped.map(({ name }) => name))}, so that output is thrown away${left}.`;
    return [{ ...finding, severity: 'error', message, ...placeOutputs(hop, dropped, names) }];
  }
  if (unfilled.length === 0) return [];
  const isVital = names.some((name) => isInKey(target, name) || engineColumnsOf(target).includes(name));
  const message = `It gives no ${listed(names)}, so every row of ${target.name} gets zero, empty or NULL there${isVital ? ', though the engine or its keys go by it' : ''}.`;
  const defaults = unfilled.map(
    ({ name, type }) => `MODIFY COLUMN ${quoteName(name)} DEFAULT defaultValueOfTypeName(${quoteString(type)})`,
  );
  const fix = isVital
    ? advice(`Add ${listed(names)} to the view's SELECT, with AS.`)
    : statements(
        [`ALTER TABLE ${quoteTable(target)} ${defaults.join(', ')}`],
        "Add it to the view's SELECT, with AS. Or, if it is meant to stay empty, say so:",
      );
  return [{ ...finding, severity: isVital ? 'error' : 'warning', message, ...fix }];
}

/** One stray output beside one empty column is a missing AS; anything else needs new columns. */
function placeOutputs(hop: Hop, dropped: readonly Feed[], unfilled: readonly string[]): Fix {
  const { view, feeds } = hop;
  if (dropped.length === 1 && unfilled.length === 1) {
    const outputs = feeds.map((feed) =>
      dropped.includes(feed) ? `${identifier(feed.name)} AS ${identifier(unfilled[0] ?? '')}` : identifier(feed.name),
    );
    return statements([modifyQuery(hop, `SELECT ${outputs.join(', ')} FROM (${view.select})`)]);
  }
  const columns = dropped.map(({ name, expression }) => `ADD COLUMN ${quoteName(name)} ${expression.type}`);
  return statements(
    [`ALTER TABLE ${quoteTable(view.target)} ${columns.join(', ')}`],
    "Name each output after its column, with AS, or leave it out of the view's SELECT. Or add the columns:",
  );
}
