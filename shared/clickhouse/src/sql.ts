export interface TableName {
  readonly database: string;
  readonly table: string;
}

export interface Token {
  readonly kind: 'word' | 'quoted' | 'string' | 'symbol';
  /** Without quotes or escapes. */
  readonly text: string;
  readonly start: number;
  readonly end: number;
}

export function quoteName(name: string): string {
  return `\`${name.replace(/[\\`]/g, '\\$&')}\``;
}

export function quoteString(text: string): string {
  return `'${text.replace(/[\\']/g, '\\$&')}'`;
}

export function quoteTable({ database, table }: TableName): string {
  return `${quoteName(database)}.${quoteName(table)}`;
}

const TOKEN = /(\w+)|`((?:[^`\\]|\\.)*)`|'((?:[^'\\]|\\.)*)'|\S/gs;
const ESCAPES: Readonly<Record<string, string>> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', 0: '\0' };

/** For SQL that the server itself formatted, which has no comments and only these two kinds of quotes. */
export function tokenize(sql: string): Token[] {
  return Array.from(sql.matchAll(TOKEN), (match): Token => {
    const [whole, word, quoted, string] = match;
    const place = { start: match.index, end: match.index + whole.length };
    const inner = quoted ?? string;
    if (inner === undefined) return { kind: word ? 'word' : 'symbol', text: whole, ...place };
    const text = inner.replace(/\\(.)/gs, (_, escaped: string) => ESCAPES[escaped] ?? escaped);
    return { kind: quoted === undefined ? 'string' : 'quoted', text, ...place };
  });
}

export function isName(token: Token | undefined): token is Token {
  return token?.kind === 'word' || token?.kind === 'quoted';
}

/** A keyword or a symbol. */
export function isSyntax(token: Token | undefined, ...texts: string[]): boolean {
  return (token?.kind === 'word' || token?.kind === 'symbol') && texts.includes(token.text);
}

export function namesIn(sql: string): Set<string> {
  return new Set(tokenize(sql).flatMap((token) => (isName(token) ? token.text : [])));
}

export function tableNameAt(tokens: readonly Token[], at: number): TableName | undefined {
  const [database, dot, table] = tokens.slice(at, at + 3);
  return isName(database) && isSyntax(dot, '.') && isName(table)
    ? { database: database.text, table: table.text }
    : undefined;
}

/** Splits at the commas outside brackets. */
export function splitList(tokens: readonly Token[]): Token[][] {
  const parts: Token[][] = tokens.length > 0 ? [[]] : [];
  let depth = 0;
  for (const token of tokens) {
    if (isSyntax(token, '(', '[')) depth++;
    if (isSyntax(token, ')', ']')) depth--;
    if (depth === 0 && isSyntax(token, ',')) parts.push([]);
    else parts.at(-1)?.push(token);
  }
  return parts;
}

/** Cuts before the first UNION outside brackets. */
export function cutAtUnion(select: string): [first: string, rest: string] {
  let depth = 0;
  const union = tokenize(select).find((token) => {
    depth += Number(isSyntax(token, '(')) - Number(isSyntax(token, ')'));
    return depth === 0 && isSyntax(token, 'UNION');
  });
  return [select.slice(0, union?.start).trimEnd(), select.slice(union?.start ?? select.length)];
}

/** Points every mention of `source` at `replacement`, as the server points a view at the inserted block. */
export function replaceTable(select: string, source: TableName, replacement: string): string {
  const tokens = tokenize(select);
  const shortName = quoteName(source.table);
  let result = '';
  let copied = 0;
  for (const [at, token] of tokens.entries()) {
    const name = tableNameAt(tokens, at);
    if (name?.database !== source.database || name.table !== source.table || isSyntax(tokens[at - 1], '.')) continue;
    const next = tokens[at + 3];
    const needsAlias = isSyntax(tokens[at - 1], 'FROM', 'JOIN', ',') && !isSyntax(next, 'AS');
    const qualifiesColumn = isSyntax(next, '.');
    result += select.slice(copied, token.start);
    result += qualifiesColumn ? shortName : needsAlias ? `${replacement} AS ${shortName}` : replacement;
    copied = tokens[at + 2]?.end ?? select.length;
  }
  return result + select.slice(copied);
}
