import type { Table } from './graph.ts';
import { isName, isSyntax, splitList, type Token, tokenize } from './sql.ts';

/** What may stand before a bracket in a key, a TTL, an index or a projection, and takes any value without throwing. */
const NEVER_THROWS =
  /^(\w*MergeTree|BY|KEY|TTL|INDEX|PROJECTION|tuple|\w*Hash\w*|xxh3|halfMD5|lower|upper|length|reverse|mapKeys|mapValues|ifNull|coalesce|set|bloom_filter|\w+bf_v1|text|count|sum|min|max|avg|any|uniq\w*)$/;

const verdicts = new WeakMap<Table, boolean>();

/**
 * Whether the engine itself can throw on a row: in a key, a TTL, an index, a projection, or its sign column. A Memory
 * copy of such a table would miss that, and the server may find it only after the views have the block.
 */
export function isFragile(table: Table): boolean {
  if (!verdicts.has(table)) verdicts.set(table, judge(table));
  return verdicts.get(table) === true;
}

function judge(table: Table): boolean {
  if (!table.engine.endsWith('MergeTree')) return false;
  if (/Collapsing/.test(table.engine) || /^\w*Replacing\w*\(('[^']*', )*[^,')]+, /.test(table.engineFull)) return true;

  const definition = tokenize(table.createQuery);
  const elements = splitList(definition.slice(definition.findIndex((token) => isSyntax(token, '(')) + 1));
  const extras = elements.filter(([first]) => isSyntax(first, 'INDEX', 'PROJECTION'));
  // A projection's name stands right before its bracket, and is no function.
  return [tokenize(table.engineFull), ...extras.map((element) => element.slice(2))].some((tokens) =>
    canThrow(tokens, table),
  );
}

function canThrow(tokens: readonly Token[], table: Table): boolean {
  return tokens.some((token, at) => {
    const isByConstant = (divisor: Token | undefined): boolean => /^[1-9]/.test(divisor?.text ?? '');
    if (isSyntax(token, '%')) return !isByConstant(tokens[at + 1]);
    if (token.kind !== 'word' || !isSyntax(tokens[at + 1], '(') || NEVER_THROWS.test(token.text)) return false;
    if (token.text === 'intDiv') return !isByConstant(tokens[at + 4]);
    // A conversion throws only on text.
    const argument = tokens[at + 2];
    const column = isName(argument) ? table.columns.find(({ name }) => name === argument.text) : undefined;
    return !/^to[A-Z]/.test(token.text) || /String/.test(column?.type ?? '');
  });
}
