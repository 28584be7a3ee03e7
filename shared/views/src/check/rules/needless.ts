import { quoteName, quoteTable, tokenize } from '@viewgate/clickhouse';
import type { Finding } from '@viewgate/core';
import { type Expression, identifier, type Select, sqlOf } from '../../syntax/index.ts';
import { familyOf, hasTimeToLive } from '../engines.ts';
import { advice, listed, statements } from '../finding.ts';
import { isMeasure } from '../measures.ts';
import { basicSelectOf } from '../rewrite.ts';
import type { Hop, Subject } from '../subject.ts';

/** A view that reads its source and nothing else. */
interface Simple extends Hop {
  readonly select: Select;
}

/** Views that something cheaper could replace, and one that repeats another. */
export function needlessRule(subject: Subject): Finding[] {
  const simple = subject.hops.flatMap((hop): Simple | [] => {
    const select = basicSelectOf(hop);
    return select?.from.kind === 'table' ? { ...hop, select } : [];
  });
  return [
    ...duplicates(subject.hops),
    ...mergeable(simple),
    ...routes(simple, subject),
    ...simple.flatMap((hop) => projection(hop, subject)),
  ];
}

/** The groups of two or more that have the same key. */
function alike<T>(items: readonly T[], keyOf: (item: T) => unknown): [T, ...T[]][] {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items) {
    const key = JSON.stringify(keyOf(item));
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return [...groups.values()].filter((group) => group.length > 1);
}

const sorted = (expressions: readonly Expression[]): string[] => expressions.map((part) => sqlOf(part)).sort();

function duplicates(hops: readonly Hop[]): Finding[] {
  return alike(hops, ({ view }) => [view.select, view.target.name]).flatMap(([first, ...others]) =>
    others.map(({ view }): Finding => {
      const message = `It has the same SELECT and target as ${first.view.name}, so ${view.target.name} gets every row twice.`;
      const fix = statements([`DROP VIEW ${quoteTable(view)}`]);
      return { rule: 'duplicate-view', severity: 'error', object: view.name, message, ...fix };
    }),
  );
}

function mergeable(simple: readonly Simple[]): Finding[] {
  const grouping = simple.filter(({ select }) => select.groupBy.length > 0 && !select.having);
  return alike(grouping, ({ source, select }) => [source.name, sorted(select.groupBy)]).flatMap((group) => {
    if (new Set(group.map(({ view }) => view.target)).size < 2) return [];
    const [{ source, select }] = group;
    const names = listed(group.map(({ view }) => view.name));
    const message = `${names} all group ${source.name} by ${sorted(select.groupBy).join(', ')}. One view would group once, and write one part.`;
    const measures = group.flatMap(({ feeds }) => feeds.filter(({ expression }) => isMeasure(expression)));
    const hasFilters = new Set(group.map((hop) => sorted(hop.select.filters).join())).size > 1;
    const fix = advice(
      `Compute ${listed([...new Set(measures.map(({ name }) => name))])} in one view${hasFilters ? ', each WHERE as an -If combinator' : ''}: \`viewgate swap\` gives one of them the wider target, and the others can go.`,
    );
    return { rule: 'mergeable-views', severity: 'info', object: source.name, message, ...fix } as const;
  });
}

function onlyCopies({ select }: Simple): boolean {
  const isCopy = ({ name, expression }: Select['outputs'][number]): boolean =>
    expression.kind === 'column' && expression.name === name;
  return select.groupBy.length === 0 && select.outputs.every(isCopy);
}

/** A route moves a row where a view copies it, so only views that share the rows out between them are named. */
function routes(simple: readonly Simple[], { graph }: Subject): Finding[] {
  const filtering = simple.flatMap((hop) => {
    const [filter, another] = hop.select.filters;
    const [field, value] = filter?.kind === 'call' && filter.name === 'equals' ? filter.arguments : [];
    if (hop.source !== graph.root || another || !onlyCopies(hop)) return [];
    return field?.kind === 'column' && value?.kind === 'constant'
      ? { ...hop, field: field.name, value: value.sql }
      : [];
  });
  return alike(filtering, ({ field }) => field).flatMap((group) => {
    if (new Set(group.map(({ value }) => value)).size < group.length) return [];
    const message = `${listed(group.map(({ view }) => view.name))} only share rows out by ${group[0].field}. As routes they would cost the server no SELECT, but ${graph.root.name} and its other views would no longer get those rows.`;
    const lines = group.map(
      ({ field, value, view }) =>
        `  - { when: { field: ${JSON.stringify(field)}, equals: ${yamlOf(value)} }, table: ${JSON.stringify(view.target.name)} }`,
    );
    const fix = advice(['Add to the stream, and then drop the views:', 'routes:', ...lines].join('\n'));
    return { rule: 'prefer-route', severity: 'info', object: graph.root.name, message, ...fix } as const;
  });
}

function yamlOf(literal: string): string {
  const [token] = tokenize(literal);
  return token?.kind === 'string' ? JSON.stringify(token.text) : literal;
}

function projection(hop: Simple, { graph }: Subject): Finding[] {
  const { view, source, select } = hop;
  const { target } = view;
  const isMirror =
    onlyCopies(hop) &&
    select.filters.length === 0 &&
    view.children.length === 0 &&
    graph.views.every((other) => other === view || other.target !== target) &&
    [source, target].every((table) => familyOf(table) === 'plain' && !hasTimeToLive(table)) &&
    target.columns.every(({ name }) => select.outputs.some((output) => output.name === name));
  if (!isMirror || !target.sortingKey || target.sortingKey === source.sortingKey) return [];
  const message = `It only copies ${source.name} in another order. A projection does that inside the table: it follows deletes, covers old rows, and queries use it unasked.`;
  const name = quoteName(view.table);
  const columns = select.outputs.map((output) => identifier(output.name)).join(', ');
  const fix = statements(
    [
      `ALTER TABLE ${quoteTable(source)} ADD PROJECTION ${name} (SELECT ${columns} ORDER BY ${target.sortingKey})`,
      `ALTER TABLE ${quoteTable(source)} MATERIALIZE PROJECTION ${name}`,
      `DROP VIEW ${quoteTable(view)}`,
    ],
    `Move readers of ${target.name} to ${source.name} before the DROP.`,
  );
  return [{ rule: 'prefer-projection', severity: 'info', object: view.name, message, ...fix }];
}
