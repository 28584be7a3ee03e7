import { isName, isSyntax, type TableName, type Token, tableNameAt, tokenize } from '@viewgate/clickhouse';
import { refusal } from './context.ts';

/** The parts of a CREATE statement that the server has formatted. */
export interface Creation {
  readonly name: TableName;
  readonly to?: TableName;
  /** All that follows the name. */
  readonly body: string;
  /** A view's columns and engine. */
  readonly storage: string;
  /** A view's DEFINER, SQL SECURITY and COMMENT. */
  readonly extras: string;
  readonly select?: string;
  /** The words outside brackets, up to the SELECT. */
  readonly clauses: readonly string[];
}

export function parseCreation(sql: string, database: string): Creation {
  const tokens = tokenize(sql);
  let at = tokens.findIndex((token) => isSyntax(token, 'TABLE', 'VIEW')) + 1;
  if (isSyntax(tokens[at], 'IF')) at += 3;
  const takeName = (): TableName => {
    const qualified = tableNameAt(tokens, at);
    const name = qualified ?? { database, table: tokens[at]?.text ?? '' };
    at += qualified ? 3 : 1;
    return name;
  };
  const name = takeName();
  const body = sql.slice(tokens[at]?.start ?? sql.length);
  const hasTo = isSyntax(tokens[at], 'TO') && isName(tokens[at + 1]);
  if (hasTo) at++;
  const to = hasTo ? takeName() : undefined;

  const outer = outsideBrackets(tokens.slice(at));
  const as = outer.findIndex(
    (token, index) => isSyntax(token, 'AS') && isSyntax(outer[index + 1], 'SELECT', 'WITH', '('),
  );
  const head = as < 0 ? outer : outer.slice(0, as);
  const startOf = (...words: string[]): number =>
    (head.find((token) => isSyntax(token, ...words)) ?? outer[as])?.start ?? sql.length;
  const extras = ['DEFINER', 'SQL', 'COMMENT'];
  return {
    name,
    to,
    body,
    storage: sql.slice(tokens[at]?.start, startOf('POPULATE', 'EMPTY', ...extras)).trim(),
    extras: sql.slice(startOf(...extras), startOf()).trim(),
    select: as < 0 ? undefined : sql.slice(outer[as + 1]?.start),
    clauses: head.flatMap(({ kind, text }) => (kind === 'word' ? text : [])),
  };
}

/** Keeps each outermost opening bracket, and nothing else of it. */
export function outsideBrackets(tokens: readonly Token[]): Token[] {
  let depth = 0;
  return tokens.filter((token) => {
    const isOutside = depth === 0;
    if (isSyntax(token, '(', '[')) depth++;
    if (isSyntax(token, ')', ']')) depth--;
    return isOutside;
  });
}

/** The server masks keys and passwords in the SQL that it shows, and the mask would be taken for the key. */
export function requireNoSecret(owner: string, select: string): void {
  if (!select.includes("'[HIDDEN]'")) return;
  const fix = 'Use `viewgate pause` and `viewgate resume` around a change by hand.';
  throw refusal(`${owner} holds a secret, which ClickHouse does not show to viewgate.`, fix);
}
