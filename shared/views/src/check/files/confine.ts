import { isName, isSyntax, quoteName, quoteString, tableNameAt, tokenize } from '@viewgate/clickhouse';
import { qualifyName } from '@viewgate/core';
import type { Relocate } from './ddl.ts';

const HARMLESS_TABLE_FUNCTION = /^(numbers(_mt)?|zeros(_mt)?|values|null|generate_?series|view)$/i;
/** Outside FROM, these are ordinary functions. */
const ALSO_ORDINARY = /^(format|fuzzQuery)$/;
const REACHES_OUTSIDE = /^(file|disk|hasColumnInTable|catboostEvaluate|ai[A-Z]\w*|reverseDNSQuery)$/;
const TAKES_A_NAME = /^(dict(Get\w*|Has|IsIn)|joinGet\w*)$/;

/** The first function in the server's EXPLAIN AST that could read a file, the network or a real table. */
export function outsideCallIn(ast: string, tableFunctions: ReadonlySet<string>): string | undefined {
  const calls = Array.from(ast.matchAll(/(TableExpression [^\n]*\n)? *Function (\w+)/g));
  return calls.find(([, isInFrom, name = '']) => {
    if (HARMLESS_TABLE_FUNCTION.test(name)) return false;
    return (
      isInFrom || REACHES_OUTSIDE.test(name) || (tableFunctions.has(name.toLowerCase()) && !ALSO_ORDINARY.test(name))
    );
  })?.[2];
}

/** Moves the tables and dictionaries that expressions name. The AST tells `db.table` from `alias.column`. */
export function relocateReads(sql: string, ast: string, relocate: Relocate): string {
  const tokens = tokenize(sql);
  const hasLine = (text: string): boolean => ast.includes(`${text} (`) || `${ast}\n`.includes(`${text}\n`);
  let result = '';
  let copied = 0;
  for (const [at, token] of tokens.entries()) {
    const put = (text: string): void => {
      result += sql.slice(copied, token.start) + text;
      copied = token.end;
    };
    const opener = isSyntax(tokens[at - 1], '(') ? tokens[at - 2] : undefined;
    const isLookedUp = isName(opener) && TAKES_A_NAME.test(opener.text);
    if (isLookedUp && token.kind === 'string') {
      const [database, ...table] = qualifyName(token.text, '').split('.');
      const moved = relocate({ database: database || undefined, table: table.join('.') });
      put(quoteString(`${moved.database}.${moved.table}`));
    }
    const name = isSyntax(tokens[at - 1], '.') ? undefined : tableNameAt(tokens, at);
    if (!name) continue;
    const isQualifier = ast.includes(`(alias ${name.database})`) || hasLine(`TableIdentifier ${name.database}`);
    const isSet = isSyntax(opener ?? tokens[at - 1], 'IN') && isSyntax(tokens[at + 3], ')') && !isQualifier;
    if (isLookedUp || isSet || hasLine(`TableIdentifier ${name.database}.${name.table}`)) {
      put(quoteName(relocate(name).database));
    }
  }
  return result + sql.slice(copied);
}
