import { isSyntax, quoteName, quoteTable, type Table, tokenize } from '@viewgate/clickhouse';
import { type Expression, expressionsOf, identifier, type Select, type Substitute, sqlOf } from '../syntax/index.ts';
import { clausesOf, joinClauses, listItems, outerTokens } from '../syntax/outline.ts';
import { engineArgumentsOf, familyOf, replicationOf, STORAGE_KEYWORDS } from './engines.ts';
import { advice, type Fix, statements } from './finding.ts';
import type { Hop } from './subject.ts';

export type Print = (expression: Expression) => string;

interface Changes {
  /** New SQL for outputs, by name. */
  readonly outputs?: ReadonlyMap<string, (print: Print) => string>;
  readonly substitute?: (part: Expression, print: Print) => string | undefined;
  readonly filter?: (print: Print) => string;
}

/** The view's SELECT, if it can be written out again from its tree with nothing lost. */
export function basicSelectOf({ query }: Hop): Select | undefined {
  if (query.kind !== 'select' || !query.isBasic) return undefined;
  const isPrintable = (part: Expression): boolean =>
    part.kind === 'call' ? part.role !== 'window' : part.kind !== 'subquery';
  return expressionsOf(query).every(isPrintable) ? query : undefined;
}

/** Writes a basic SELECT out again with changes, reading from the view's source alone. */
export function reselect({ view }: Hop, select: Select, changes: Changes): string {
  const isPassedOn = ({ name, expression }: Select['outputs'][number]): boolean =>
    expression.kind === 'column' && expression.name === name && !changes.outputs?.has(name);
  const aliases = new Set(select.outputs.filter((output) => !isPassedOn(output)).map(({ name }) => name));
  const substitute: Substitute = (part) => {
    // An alias hides the column of the same name, unless that is qualified.
    const isHidden = part.kind === 'column' && part.table && aliases.has(part.name);
    const qualified = isHidden ? `${identifier(view.source.table)}.${identifier(part.name)}` : undefined;
    return changes.substitute?.(part, print) ?? qualified;
  };
  const print: Print = (expression) => sqlOf(expression, substitute);

  const outputs = select.outputs.map(({ name, expression }) => {
    const sql = changes.outputs?.get(name)?.(print) ?? print(expression);
    return sql === identifier(name) ? sql : `${sql} AS ${identifier(name)}`;
  });
  const filters = [...select.filters.map(print), ...(changes.filter ? [changes.filter(print)] : [])];
  // A bare number would be read as a position, and a constant groups nothing.
  const keys = select.groupBy.map((key) => (key.kind === 'constant' ? `materialize(${key.sql})` : print(key)));
  return [
    `SELECT ${outputs.join(', ')} FROM ${quoteTable(view.source)}`,
    filters.length > 0 && `WHERE ${filters.map((sql) => (filters.length > 1 ? `(${sql})` : sql)).join(' AND ')}`,
    keys.length > 0 && `GROUP BY ${keys.join(', ')}`,
    select.having && `HAVING ${print(select.having)}`,
  ]
    .filter(Boolean)
    .join(' ');
}

/** Nothing, if the view is more than a basic SELECT from one table. */
export function rewritten(hop: Hop, changes: Changes): string | undefined {
  const select = basicSelectOf(hop);
  return select?.from.kind === 'table' ? reselect(hop, select, changes) : undefined;
}

export function modifyQuery({ view }: Hop, select: string): string {
  return `ALTER TABLE ${quoteTable(view)} MODIFY QUERY ${select}`;
}

/** What cannot be computed block by block is right in an ordinary view, which sees the whole table. */
export function computeOnRead({ view, source }: Hop, { isFinal = false } = {}): Fix {
  if (source.engine === 'Null')
    return advice(`Store the rows in ${view.target.name}, and compute this when it is read.`);
  const live = { database: view.database, table: `${view.table}_live` };
  const select = isFinal ? `SELECT * FROM (${view.select}) SETTINGS final = 1` : view.select;
  return statements(
    [`CREATE VIEW ${quoteTable(live)} AS ${select}`, `DROP VIEW ${quoteTable(view)}`],
    `Compute it on reading (or in a refreshable view, if that is too slow). Move readers of ${view.target.name} before the DROP.`,
  );
}

interface TargetChanges {
  readonly family?: string;
  readonly types?: ReadonlyMap<string, string>;
  readonly addToKey?: readonly string[];
  readonly hasNullableKey?: boolean;
}

/** An engine or a sort key cannot be altered, so this is a file for `viewgate swap`. */
export function swapTarget({ view }: Hop, select: string, changes: TargetChanges): Fix {
  const { target } = view;
  const name = { database: target.database, table: `${target.table.startsWith('.') ? view.table : target.table}_new` };
  const create = `CREATE TABLE ${quoteTable(name)} (${elementsOf(target, changes).join(', ')}) ENGINE = ${storageOf(target, changes)}`;
  const note = `Save as new.sql, and run: viewgate swap ${view.name} --to new.sql`;
  return { ...statements([create, select], note), fixKind: 'swap' };
}

function elementsOf({ createQuery }: Table, { types }: TargetChanges): string[] {
  const [open, close] = outerTokens(createQuery).filter((token) => isSyntax(token, '(', ')'));
  return listItems(createQuery.slice(open?.end, close?.start)).map((element) => {
    const [first] = tokenize(element);
    const type = first?.kind === 'quoted' ? types?.get(first.text) : undefined;
    return first && type ? `${quoteName(first.text)} ${type}` : element;
  });
}

function storageOf(table: Table, { family, addToKey = [], hasNullableKey }: TargetChanges): string {
  const kept = family ? '' : engineArgumentsOf(table).join(', ');
  const engine = `${replicationOf(table)}${family ?? familyOf(table)}MergeTree${kept && `(${kept})`}`;
  const key = [...listItems(table.sortingKey), ...addToKey.map(identifier)];
  const clauses = clausesOf(table.engineFull, STORAGE_KEYWORDS).map(({ keyword, body }) => {
    if (keyword === '') return { keyword, body: engine };
    if (keyword === 'ORDER' && key.length > 0) return { keyword, body: `BY (${key.join(', ')})` };
    const needsSetting = keyword === 'SETTINGS' && hasNullableKey && !body.includes('allow_nullable_key');
    return { keyword, body: needsSetting ? `${body}, allow_nullable_key = 1` : body };
  });
  return joinClauses(clauses);
}
