import { isSyntax, splitList, type Token, tokenize } from '@viewgate/clickhouse';

/** A keyword outside all brackets, with what follows it up to the next. */
export interface Clause {
  /** Empty for what stands before the first keyword. */
  readonly keyword: string;
  readonly body: string;
}

/** After these comes a name, even one that is spelt like a keyword. */
const BEFORE_A_NAME = ['BY', 'KEY', 'TO', 'AS', 'TTL', '.', ',', '=', '+', '-', '*', '/', '%'];

/** The tokens outside all brackets, with the outermost brackets themselves. */
export function outerTokens(sql: string): Token[] {
  let depth = 0;
  return tokenize(sql).filter((token) => {
    if (isSyntax(token, ')', ']')) return --depth === 0;
    return (isSyntax(token, '(', '[') ? depth++ : depth) === 0;
  });
}

/** Cuts DDL that the server formatted. The SELECT after an AS stays whole. */
export function clausesOf(sql: string, keywords: readonly string[]): Clause[] {
  const tokens = outerTokens(sql);
  const starts: Token[] = [];
  for (const [at, token] of tokens.entries()) {
    if (!isSyntax(token, ...keywords) || isSyntax(tokens[at - 1], ...BEFORE_A_NAME)) continue;
    starts.push(token);
    if (token.text === 'AS' && isSyntax(tokens[at + 1], 'SELECT', 'WITH', '(')) break;
  }
  return [undefined, ...starts].map((token, at) => ({
    keyword: token?.text ?? '',
    body: sql.slice(token?.end ?? 0, starts[at]?.start).trim(),
  }));
}

export function joinClauses(clauses: readonly Clause[]): string {
  return clauses.flatMap(({ keyword, body }) => [keyword, body].filter(Boolean)).join(' ');
}

/** The text between the commas outside brackets. */
export function listItems(sql: string): string[] {
  return splitList(tokenize(sql)).map((item) => sql.slice(item[0]?.start, item.at(-1)?.end));
}

/** `Map(String, UInt8)` or `MergeTree(…) ORDER BY …`: the first word, and the items in the brackets right after it. */
export function headOf(sql: string): { name: string; items: string[] } {
  const [name, open, close] = outerTokens(sql);
  return { name: name?.text ?? '', items: isSyntax(open, '(') ? listItems(sql.slice(open?.end, close?.start)) : [] };
}
