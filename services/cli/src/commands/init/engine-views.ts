import {
  type Graph,
  isName,
  isSyntax,
  namesIn,
  quoteName,
  quoteTable,
  replaceTable,
  splitList,
  type Table,
  tableNameAt,
  tokenize,
  type View,
} from '@viewgate/clickhouse';
import type { Section } from '@viewgate/core';
import { parseCreation } from '@viewgate/views';
import { configName, type Draft } from './draft.ts';
import { HIDDEN } from './engine-settings.ts';

/** Something that a view may read from the Kafka table, and where viewgate takes it from. */
interface Source {
  readonly type: string;
  readonly mapping?: Section;
}

const VIRTUAL_COLUMNS: ReadonlyMap<string, Source> = new Map([
  ['_topic', { type: 'LowCardinality(String)', mapping: { kafka: 'topic' } }],
  ['_partition', { type: 'UInt64', mapping: { kafka: 'partition' } }],
  ['_offset', { type: 'UInt64', mapping: { kafka: 'offset' } }],
  ['_key', { type: 'String', mapping: { kafka: 'key' } }],
  ['_timestamp', { type: 'Nullable(DateTime)', mapping: { kafka: 'timestamp' } }],
  ['_timestamp_ms', { type: 'Nullable(DateTime64(3))', mapping: { kafka: 'timestamp' } }],
  ['_headers', { type: 'Array(Tuple(name String, value String))', mapping: { kafka: 'headers' } }],
  // The engine fills these for broken messages only, which are dead letters now.
  ['_error', { type: "String MATERIALIZED ''" }],
  ['_raw_message', { type: "String MATERIALIZED ''" }],
]);

/**
 * Gives the stream's `table` and `columns`. One view that only picks and renames columns becomes a mapping. Any other
 * keeps its SQL, and reads a Null table that stands in for the Kafka table.
 */
export function convertViews(draft: Draft, { root, children }: Graph, whole?: string): Section {
  const fields = new Map(
    root.columns
      .filter(({ defaultKind }) => defaultKind === '')
      .map(({ name, type }): [string, Source] => [
        name,
        { type, mapping: name === whole ? { kafka: 'value' } : undefined },
      ]),
  );
  const [view, other] = children;
  const columns = view && !other ? mappingOf(view, fields) : undefined;
  if (!view || !columns) return throughNullTable(draft, root, children, fields);

  draft.note('converted', view.name, 'table and columns');
  const unfilled = view.target.columns.filter(
    ({ name, defaultKind }) => !columns.has(name) && ['', 'DEFAULT', 'EPHEMERAL'].includes(defaultKind),
  );
  if (unfilled.length > 0) {
    const text = 'the view left it to its default; viewgate fills it if a message has a field of its name';
    for (const { name } of unfilled) draft.note('differs', `${view.target.name}.${name}`, text);
  }
  return { table: configName(view.target), columns: sectionOf(columns) };
}

/** By the target's column. Undefined if the view does anything more, a cast included. */
function mappingOf(view: View, fields: ReadonlyMap<string, Source>): Map<string, Section | undefined> | undefined {
  const tokens = tokenize(view.select);
  const isBare =
    isSyntax(tokens[0], 'SELECT') && isSyntax(tokens.at(-4), 'FROM') && tableNameAt(tokens, tokens.length - 3);
  if (!isBare || isInner(view)) return undefined;
  const picks = splitList(tokens.slice(1, -4)).flatMap((item): { from?: string; to?: string }[] => {
    const [from, as, to] = item;
    if (item.length === 1 && isSyntax(from, '*')) return [...fields.keys()].map((name) => ({ from: name, to: name }));
    if (item.length === 1 && isName(from)) return [{ from: from.text, to: from.text }];
    return item.length === 3 && isName(from) && isSyntax(as, 'AS') ? [{ from: from.text, to: to?.text }] : [{}];
  });

  const columns = new Map<string, Section | undefined>();
  for (const { from = '', to = '' } of picks) {
    const source = fields.get(from) ?? VIRTUAL_COLUMNS.get(from);
    const target = view.target.columns.find(({ name }) => name === to);
    // A name means an alias before it means a column.
    const isShadowed = picks.some((pick) => pick.to === from && pick.from !== from);
    if (!source || !target || isShadowed || target.defaultKind === 'MATERIALIZED') return undefined;
    if (comparable(source.type, !fields.has(from)) !== comparable(target.type, !fields.has(from))) return undefined;
    // The engine gave a missing field its type's default, and viewgate would give it the column's.
    if (target.defaultKind !== '' && fields.has(from)) return undefined;
    columns.set(to, source.mapping ?? (from === to ? undefined : { field: from.includes('.') ? [from] : from }));
  }
  return columns;
}

/** A virtual column is never null. */
function comparable(type: string, isVirtual: boolean): string {
  const plain = type.replace(/^LowCardinality\((.*)\)$/, '$1');
  return isVirtual ? plain.replace(/^Nullable\((.*)\)$/, '$1') : plain;
}

function throughNullTable(
  draft: Draft,
  queue: Table,
  views: readonly View[],
  fields: ReadonlyMap<string, Source>,
): Section {
  const inlet = { database: queue.database, table: `${queue.table}_in` };
  const mentioned = new Set(views.flatMap(({ select }) => [...namesIn(select)].map((name) => name.split('.')[0])));
  const virtuals = [...VIRTUAL_COLUMNS].filter(([name]) => mentioned.has(name) && !fields.has(name));
  const definitions = [
    ...queue.columns.map(({ name, type, defaultKind, defaultExpression }) =>
      `${quoteName(name)} ${type} ${defaultKind} ${defaultExpression}`.trim(),
    ),
    ...virtuals.map(([name, { type }]) => `${quoteName(name)} ${type}`),
  ];
  draft.statements.push(`CREATE TABLE ${quoteTable(inlet)} (\n  ${definitions.join(',\n  ')}\n) ENGINE = Null`);

  for (const view of views) {
    const copy = { database: view.database, table: `${view.table}_in` };
    const select = replaceTable(
      withoutInStar(
        view.select,
        queue,
        virtuals.map(([name]) => name),
      ),
      queue,
      quoteTable(inlet),
    );
    const { extras } = parseCreation(view.createQuery, view.database);
    const head = ['CREATE MATERIALIZED VIEW', quoteTable(copy), 'TO', quoteTable(view.target), extras];
    draft.statements.push(`${head.join(' ').trim()} AS\n${select}`);
    draft.note('converted', view.name, `the view ${copy.database}.${copy.table}`);
    if (isInner(view))
      draft.note('differs', view.name, 'it stores its own rows, and the new view adds to them: never drop it');
    if (select.includes(HIDDEN)) draft.note('unconverted', view.name, `ClickHouse shows a secret in it as ${HIDDEN}`);
  }
  if (mentioned.has('_table')) draft.note('differs', '_table', `it is now ${inlet.table}`);
  const mappings = [...fields, ...virtuals].map(([name, { mapping }]) => [name, mapping] as const);
  return { table: configName(inlet), columns: sectionOf(mappings) };
}

/** The columns that were virtual are real ones in the Null table, and `*` would bring them along. */
function withoutInStar(select: string, queue: Table, names: readonly string[]): string {
  if (names.length === 0) return select;
  const tokens = tokenize(select);
  const stars = tokens.filter((token, at) => {
    if (!isSyntax(token, '*') || !isSyntax(tokens[at - 1], 'SELECT', 'DISTINCT', ',', '.')) return false;
    const source = tableNameAt(tokens, tokens.findIndex((later, index) => index > at && isSyntax(later, 'FROM')) + 1);
    return source?.database === queue.database && source.table === queue.table;
  });
  return stars.reduceRight(
    (text, { end }) => `${text.slice(0, end)} EXCEPT (${names.join(', ')})${text.slice(end)}`,
    select,
  );
}

const isInner = (view: View): boolean => view.target.table.startsWith('.inner');

function sectionOf(mappings: Iterable<readonly [string, Section | undefined]>): Section | undefined {
  const given = [...mappings].filter(([, mapping]) => mapping);
  return given.length > 0 ? Object.fromEntries(given) : undefined;
}
