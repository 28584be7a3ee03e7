import { isName, isSyntax, quoteTable, type TableName, tableNameAt, tokenize } from '@viewgate/clickhouse';
import { type Clause, clausesOf, headOf, joinClauses, listItems, outerTokens } from '../../syntax/outline.ts';
import { STORAGE_KEYWORDS } from '../engines.ts';

/** Gives the scratch name for one as it is written. */
export type Relocate = (name: Partial<TableName> & { table: string }) => TableName;

export interface Ddl {
  readonly kind: 'ddl';
  readonly verb: string;
  /** With every name outside expressions relocated, and nothing left that needs a cluster, a disk or a user. */
  readonly sql: string;
  readonly names: readonly TableName[];
  /** The engine as written, if another stands in for it. */
  readonly engine?: string;
  /** What a view writes to. */
  readonly target?: TableName;
  /** The table whose engine it inherits. */
  readonly like?: TableName;
}

export type Reading = Ddl | { readonly kind: 'skip' } | { readonly kind: 'outside'; readonly name: TableName };

const SKIP = { kind: 'skip' } as const;
const HEADS = [
  /^(CREATE OR REPLACE|CREATE|REPLACE) (TABLE|MATERIALIZED VIEW|VIEW|DICTIONARY)( IF NOT EXISTS)? /,
  /^(DROP) (TABLE|VIEW|DICTIONARY)( IF EXISTS)? /,
  /^(ALTER|RENAME|EXCHANGE) (TABLES?|DICTIONARY|DICTIONARIES)( IF EXISTS)? /,
];
const DROPPED = ['UUID', 'ON', 'POPULATE', 'EMPTY', 'CLONE', 'DEFINER', 'SQL', 'COMMENT', 'FORMAT'];
const KEYWORDS = [...DROPPED, ...STORAGE_KEYWORDS, 'ENGINE', 'AS', 'REFRESH', 'SOURCE', 'LAYOUT', 'LIFETIME', 'RANGE'];
const LOCAL_ENGINE = /^(\w*MergeTree|Null|Memory|Set|Join|(Tiny|Stripe)?Log)$/;
/** These pull rows from elsewhere, so no insert sets their views off. */
const CONSUMING_ENGINE = /^(Kafka|RabbitMQ|NATS|S3Queue|AzureQueue|FileLog)$/;
const KEPT_SETTING = /deduplicat|fsync|^allow_|^index_granularity|^enable_block|^join_/;
const KEPT_ALTER =
  /^((ADD|DROP|MODIFY|RENAME) (COLUMN|INDEX|PROJECTION|CONSTRAINT)|MODIFY (QUERY|ORDER)|RESET SETTING|REMOVE TTL)\b/;

/** Reads a statement that the server has formatted on one line. */
export function readDdl(formatted: string, relocate: Relocate): Reading {
  const head = HEADS.map((pattern) => pattern.exec(formatted)).find(Boolean);
  const outer = outerTokens(formatted);
  const hasPair = (first: string, second: string): boolean =>
    outer.some((token, at) => isSyntax(token, first) && isSyntax(outer[at + 1], second));
  if (!head || hasPair('PARALLEL', 'WITH') || hasPair('INTO', 'OUTFILE')) return SKIP;

  const [opening, verb = '', what = ''] = head;
  const names: TableName[] = [];
  let sql = opening;
  let rest = formatted.slice(opening.length);
  const isList = ['DROP', 'RENAME', 'EXCHANGE'].includes(verb);
  for (let link: string | undefined = ''; link !== undefined; ) {
    const taken = takeName(rest.slice(link.length), relocate);
    if (!taken) return SKIP;
    names.push(taken.name);
    sql += link + quoteTable(taken.name);
    rest = taken.rest;
    link = isList ? /^(, | TO | AND )/.exec(rest)?.[0] : undefined;
  }
  if (isList) return { kind: 'ddl', verb, sql, names };
  if (verb === 'ALTER') {
    const commands = alterCommands(rest);
    return commands.length > 0 ? { kind: 'ddl', verb, sql: `${sql} ${commands.join(', ')}`, names } : SKIP;
  }
  return readCreate({ kind: 'ddl', verb: 'CREATE', sql, names }, what, rest, relocate);
}

function takeName(sql: string, relocate: Relocate): { name: TableName; rest: string } | undefined {
  const tokens = tokenize(sql);
  const [first] = tokens;
  if (!isName(first)) return undefined;
  const qualified = tableNameAt(tokens, 0);
  return { name: relocate(qualified ?? { table: first.text }), rest: sql.slice(tokens[qualified ? 2 : 0]?.end) };
}

function readCreate(ddl: Ddl, what: string, definition: string, relocate: Relocate): Reading {
  const [name] = ddl.names;
  let rest = definition.replace(/^ UUID '[^']*'/, '').replace(/^ ON CLUSTER (\w+|`([^`\\]|\\.)*`|'([^'\\]|\\.)*')/, '');
  let sql = ddl.sql;
  let like: TableName | undefined;
  let target: TableName | undefined;
  const link = /^ (TO|(?:CLONE )?AS(?! SELECT | WITH | \()) /.exec(rest);
  if (link) {
    const taken = takeName(rest.slice(link[0].length), relocate);
    if (!taken || taken.rest.startsWith('(')) return name ? { kind: 'outside', name } : SKIP;
    sql += ` ${link[1] === 'TO' ? 'TO' : 'AS'} ${quoteTable(taken.name)}`;
    if (link[1] === 'TO') target = taken.name;
    else like = taken.name;
    rest = taken.rest;
  }

  const clauses = clausesOf(rest, KEYWORDS).filter(({ keyword }) => !DROPPED.includes(keyword));
  const engine = headOf(clauses.find(({ keyword }) => keyword === 'ENGINE')?.body.slice(1) ?? '').name;
  const isFromFunction = clauses.some(({ keyword, body }) => keyword === 'AS' && !/^(SELECT |WITH |\()/.test(body));
  if (clauses.some(({ keyword }) => keyword === 'REFRESH')) return SKIP;
  if (name && (isFromFunction || CONSUMING_ENGINE.test(engine))) return { kind: 'outside', name };

  const isLocal = !engine || LOCAL_ENGINE.test(engine);
  const local = clauses.flatMap((clause): Clause | [] => {
    const { keyword } = clause;
    if (!isLocal && keyword === 'ENGINE') return { keyword, body: '= Null' };
    if (!isLocal && STORAGE_KEYWORDS.includes(keyword)) return [];
    // The columns are wanted, and not the rows.
    if (keyword === 'AS' && what === 'TABLE') return { ...clause, keyword: 'EMPTY AS' };
    const body = localBody(clause);
    return body ? { keyword, body } : [];
  });
  const isReplaced = !isLocal || /^(Replicated|Shared)/.test(engine);
  return {
    ...ddl,
    sql: `${sql} ${joinClauses(local)}`,
    engine: isReplaced ? engine : undefined,
    target,
    like: engine ? undefined : like,
  };
}

function localBody({ keyword, body }: Clause): string {
  switch (keyword) {
    case 'ENGINE': {
      const { name, items } = headOf(body.slice(1));
      const plain = name.replace(/^(Replicated|Shared)/, '');
      return plain === name ? body : `= ${plain}(${items.filter((item) => !item.startsWith("'")).join(', ')})`;
    }
    case 'SETTINGS':
      return listItems(body)
        .filter((item) => KEPT_SETTING.test(headOf(item).name))
        .join(', ');
    case 'TTL':
      return listItems(body)
        .filter((item) => !outerTokens(item).some((token) => isSyntax(token, 'DISK', 'VOLUME')))
        .join(', ');
    case 'SOURCE':
      return '(NULL())';
    case 'LAYOUT':
      // These would make files.
      return body.replace(/^\((COMPLEX_KEY_)?SSD_CACHE\(.*/is, '($1HASHED())');
    default:
      return body;
  }
}

/** The server puts each command in brackets. Those that change rows or move parts are left out. */
function alterCommands(sql: string): string[] {
  const brackets = outerTokens(sql).filter((token) => isSyntax(token, '(', ')'));
  return brackets.flatMap((open, at) => {
    if (open.text === ')') return [];
    const command = sql.slice(open.end, brackets[at + 1]?.start);
    const [opening, what] = /^MODIFY (SETTING|TTL) /.exec(command) ?? [];
    if (!opening) return KEPT_ALTER.test(command) ? `(${command})` : [];
    const body = localBody({ keyword: what === 'TTL' ? what : 'SETTINGS', body: command.slice(opening.length) });
    return body ? `(${opening}${body})` : [];
  });
}
