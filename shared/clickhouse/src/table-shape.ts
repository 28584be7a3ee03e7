import type { ColumnSpec, TableShape } from '@viewgate/core';
import { type Graph, isBefore26_12, type Server, type Table } from './graph.ts';
import { isSyntax, namesIn, tokenize } from './sql.ts';

const CLOCK_EXPRESSION =
  /^(?:to(?:Date|DateTime|Date32|DateTime64)\()?(?:now|now64|today|current_timestamp)\([^()]*\)(?:, [^()]*)?\)?$/i;

export function shapeOf({ root, server }: Graph): TableShape {
  return {
    name: root.name,
    columns: root.columns,
    serverTimezone: server.timezone,
    wideDates: server.wideDates,
    retentionColumns: columnsBehind(root, `${root.partitionKey} ${timeToLiveOf(root)}`).map(({ name }) => name),
    clockColumns: root.columns.filter((column) => isFilledFromClock(column, server)).map(({ name }) => name),
  };
}

/** 26.3 does not take a MATERIALIZED column in an insert that also asks for defaults, so there the server fills it. */
export function isFilledFromClock(column: ColumnSpec, server: Server): boolean {
  return isClockColumn(column) && (column.defaultKind === 'DEFAULT' || !isBefore26_12(server));
}

export function isClockColumn({ type, defaultKind, defaultExpression }: ColumnSpec): boolean {
  const isStored = defaultKind === 'DEFAULT' || defaultKind === 'MATERIALIZED';
  return isStored && /^(Nullable\()?Date/.test(type) && CLOCK_EXPRESSION.test(defaultExpression);
}

/** The columns that an expression reads, and those that their own expressions read. */
export function columnsBehind(table: Table, expression: string): ColumnSpec[] {
  const names = namesIn(expression);
  // A Set's iterator also visits what is added on the way.
  for (const name of names) {
    const column = table.columns.find((candidate) => candidate.name === name);
    for (const inner of namesIn(column?.defaultExpression ?? '')) names.add(inner);
  }
  return table.columns.filter(({ name }) => names.has(name));
}

function timeToLiveOf({ engineFull }: Table): string {
  const tokens = tokenize(engineFull);
  const start = tokens.find((token) => isSyntax(token, 'TTL'))?.end;
  return start === undefined ? '' : engineFull.slice(start, tokens.find((token) => isSyntax(token, 'SETTINGS'))?.start);
}
