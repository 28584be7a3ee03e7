import { quoteName, quoteString, quoteTable } from '@viewgate/clickhouse';
import type { Finding } from '@viewgate/core';
import {
  type Column,
  type Expression,
  expressionsOf,
  type Join,
  partsOf,
  type Relation,
  relationsOf,
  subqueriesOf,
  tablesReadBy,
} from '../../syntax/index.ts';
import { advice, type Fix, listed, statements } from '../finding.ts';
import { basicSelectOf, computeOnRead, modifyQuery, type Print, reselect } from '../rewrite.ts';
import type { Hop, Subject } from '../subject.ts';

/** These answer from memory, by key. */
const KEYED_ENGINES = ['Join', 'Dictionary', 'Set', 'EmbeddedRocksDB', 'SystemOne'];
const GENERATORS = /^(numbers|zeros|values|generate_?series)/i;

/** `join` and `self-join`: what a view reads besides the inserted block. */
export function readsRule(hop: Hop, subject: Subject): Finding[] {
  const relations = relationsOf(hop.query);
  const joins = relations.filter((relation) => relation.kind === 'join');
  const subqueries = relations.flatMap((relation) => (relation.kind === 'select' ? subqueriesOf(relation) : []));
  const readsSource = (relation: Relation): boolean => tablesReadBy(relation).includes(hop.source.name);
  const object = hop.view.name;
  const findings: Finding[] = [];

  if (joins.some(({ left, right }) => readsSource(left) && readsSource(right)) || subqueries.some(readsSource)) {
    const message = `It reads ${hop.source.name} a second time. In a view every mention of the source means the inserted block, so rows of other blocks are never found.`;
    findings.push({ rule: 'self-join', severity: 'error', object, message, ...computeOnRead(hop) });
  }
  for (const join of joins) {
    const keepsOther = join.side === 'FULL' || join.side === (readsSource(join.right) ? 'LEFT' : 'RIGHT');
    if (keepsOther && join.strictness !== 'SEMI' && readsSource(join.left) !== readsSource(join.right)) {
      const message = `Its ${join.side} JOIN gives every row of the other table that the inserted block does not match, and so writes those rows again with each insert.`;
      findings.push({ rule: 'join', severity: 'error', object, message, ...computeOnRead(hop) });
      continue;
    }
    const tables = costlyReads(readsSource(join.right) ? join.left : join.right, hop, subject);
    if (!tables) continue;
    const missed = join.side === 'INNER' ? 'is dropped' : 'gets default values';
    const message = `Its JOIN reads all of ${tables} on every insert. A row whose match arrives later ${missed}, and changes there never set the view off.`;
    const fix = dictionaryForm(hop, join, subject) ?? dictionaryAdvice();
    findings.push({ rule: 'join', severity: 'warning', object, message, ...fix });
  }
  for (const tables of subqueries.flatMap((subquery) => costlyReads(subquery, hop, subject) ?? [])) {
    const message = `A subquery reads ${tables} on every insert, and later changes there never set the view off.`;
    findings.push({ rule: 'join', severity: 'warning', object, message, ...dictionaryAdvice() });
  }
  return findings;
}

function costlyReads(relation: Relation, { source }: Hop, { lookups, isDraft }: Subject): string | undefined {
  const tables = tablesReadBy(relation).flatMap((name) => {
    const lookup = lookups.get(name);
    if (name === source.name || KEYED_ENGINES.includes(lookup?.engine ?? '')) return [];
    return isDraft ? name : `${name} (${lookup?.size ?? 'size unknown'})`;
  });
  const functions = relationsOf(relation).flatMap((part) =>
    part.kind === 'table-function' && !GENERATORS.test(part.name) ? `${part.name}(…)` : [],
  );
  return tables.length + functions.length > 0 ? listed([...tables, ...functions]) : undefined;
}

function dictionaryAdvice(): Fix {
  return advice(
    "Load that side into a dictionary (CREATE DICTIONARY … SOURCE(CLICKHOUSE(QUERY '…')) LAYOUT(COMPLEX_KEY_HASHED()) LIFETIME(300)), and use dictGet('db.dictionary', 'column', key) or dictHas('db.dictionary', key).",
  );
}

/** For a view that joins its source to one table by equal keys. */
function dictionaryForm(hop: Hop, join: Join, { lookups }: Subject): Fix | undefined {
  const select = basicSelectOf(hop);
  const { left, right, side, strictness } = join;
  const lookup = right.kind === 'table' ? lookups.get(right.name) : undefined;
  const isLookup = ['LEFT', 'INNER'].includes(side) && ['ALL', 'ANY'].includes(strictness);
  if (!lookup || !isLookup || select?.from !== join || left.kind !== 'table') return undefined;

  const isRight = (part: Expression): part is Column => part.kind === 'column' && part.table === right;
  const keys = join.conditions.flatMap((condition) => {
    const sides = condition.kind === 'call' && condition.name === 'equals' ? condition.arguments : [];
    const column = sides.find(isRight);
    const value = sides.find((operand) => !partsOf([operand]).some(isRight));
    return column && value ? { column, value } : [];
  });
  if (keys.length === 0 || keys.length < join.conditions.length) return undefined;

  const dictionary = { database: lookup.database, table: `${lookup.table}_dict` };
  const name = quoteString(`${dictionary.database}.${dictionary.table}`);
  const key = (print: Print): string => `tuple(${keys.map(({ value }) => print(value)).join(', ')})`;
  const query = reselect(hop, select, {
    filter: side === 'INNER' ? (print): string => `dictHas(${name}, ${key(print)})` : undefined,
    substitute: (part, print) => {
      if (!isRight(part)) return undefined;
      const equal = keys.find(({ column }) => column.name === part.name);
      if (!equal) return `dictGet(${name}, ${quoteString(part.name)}, ${key(print)})`;
      return `if(dictHas(${name}, ${key(print)}), ${print(equal.value)}, defaultValueOfTypeName(${quoteString(part.type)}))`;
    },
  });
  // A dictionary takes no LowCardinality.
  const columns = expressionsOf(select)
    .filter(isRight)
    .map((column) => `${quoteName(column.name)} ${column.type.replace(/^LowCardinality\((.*)\)$/s, '$1')}`);
  const create = `CREATE DICTIONARY ${quoteTable(dictionary)} (${[...new Set(columns)].join(', ')}) PRIMARY KEY ${keys.map(({ column }) => quoteName(column.name)).join(', ')} SOURCE(CLICKHOUSE(DB ${quoteString(lookup.database)} TABLE ${quoteString(lookup.table)})) LAYOUT(COMPLEX_KEY_HASHED()) LIFETIME(300)`;
  return statements(
    [create, modifyQuery(hop, query)],
    'A dictionary holds one row for each key, and here is up to five minutes old.',
  );
}
