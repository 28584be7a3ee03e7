import type { Graph, Table, View } from './graph.ts';
import { isName, isSyntax, type Token, tokenize } from './sql.ts';
import { isFilledFromClock } from './table-shape.ts';

/** Functions that give another value when the same row is sent again. */
export const UNSTABLE_FUNCTION =
  /^(now|now64|nowInBlock\w*|today|yesterday|curdate|current_?(date|timestamp)|local(time|timestamp)|UTC_?timestamp|rand\w*|generate\w+|uptime|(initial)?queryStartTime|(initial)?queryID|hostName|blockNumber|blockSize|rowNumberIn\w+)$/i;

/** Whether an expression calls such a function, or reads a name that `isUnstable` says depends on one. */
function varies(tokens: readonly Token[], isUnstable: (name: string) => boolean): boolean {
  return tokens.some((token, at) => {
    if (!isName(token) || isSyntax(tokens[at + 1], '.')) return false;
    return isSyntax(tokens[at + 1], '(') ? UNSTABLE_FUNCTION.test(token.text) : isUnstable(token.text);
  });
}

/** Every expression that a SELECT, or a subquery in it, gives this name with AS. */
function expressionsNamed(name: string, tokens: readonly Token[]): Token[][] {
  return tokens.flatMap((token, end) => {
    if (!isSyntax(token, 'AS') || !isName(tokens[end + 1]) || tokens[end + 1]?.text !== name) return [];
    let start = end;
    for (let depth = 0; start > 0; start--) {
      const before = tokens[start - 1];
      if (depth === 0 && isSyntax(before, ',', '(', 'SELECT', 'WITH', 'FROM', 'JOIN')) break;
      depth += Number(isSyntax(before, ')', ']')) - Number(isSyntax(before, '(', '['));
    }
    return [tokens.slice(start, end)];
  });
}

/**
 * Whether a column can differ between two sends of one row, when `feeder` fills its table; the root has no feeder. It
 * follows aliases, defaults and the views above, but not into a user-defined function.
 */
export function isUnstableColumn(graph: Graph, table: Table, name: string, feeder: View | undefined): boolean {
  const column = table.columns.find((candidate) => candidate.name === name);
  if (!column) return false;
  const tokens = tokenize(feeder?.select ?? '');
  const isStar = (token: Token, at: number): boolean =>
    isSyntax(token, '*') && isSyntax(tokens[at - 1], 'SELECT', ',', '.');
  const source = graph.tables.find(
    (candidate) => candidate.database === feeder?.source.database && candidate.table === feeder.source.table,
  );
  const isPassedOn = source?.columns.some((candidate) => candidate.name === name) && tokens.some(isStar);

  if (!source || !(isPassedOn || tokens.some((token) => isName(token) && token.text === name))) {
    if (!feeder && isFilledFromClock(column, graph.server)) return false;
    return varies(tokenize(column.defaultExpression), (other) => isUnstableColumn(graph, table, other, feeder));
  }
  const isUnstableName = (other: string, within: readonly string[]): boolean => {
    // Inside its own expression, a name means the source's column.
    const expressions = within.includes(other) ? [] : expressionsNamed(other, tokens);
    if (expressions.length === 0)
      return feedersOf(graph, source).some((above) => isUnstableColumn(graph, source, other, above));
    return expressions.some((expression) => varies(expression, (inner) => isUnstableName(inner, [...within, other])));
  };
  return isUnstableName(name, []);
}

export function feedersOf(graph: Graph, table: Table): (View | undefined)[] {
  return table === graph.root ? [undefined] : graph.views.filter((view) => view.target === table);
}
