import {
  type ClickHouse,
  cutAtUnion,
  ServerError,
  type TableName,
  tableNameAt,
  tokenize,
  type View,
} from '@viewgate/clickhouse';
import { UsageError } from '@viewgate/core';
import { splitStatements } from '../syntax/split.ts';
import { isSame, nameOf } from './plan.ts';
import { type Creation, parseCreation, requireNoSecret } from './statements.ts';

export interface SwapFile {
  /** As the server would store it, with every table's database. */
  readonly select: string;
  readonly outputs: readonly string[];
  /** The table that the file names as the target; the view itself if it gives the view an engine. */
  readonly destination?: TableName;
  readonly definition?: string;
}

/** The server does the parsing. Names with no database are in the view's. */
export async function readSwapFile(clickhouse: ClickHouse, script: string, view: View): Promise<SwapFile> {
  const session = clickhouse.session().with({ database: view.database });
  try {
    const statements: string[] = [];
    for (const { text } of splitStatements({ path: '', text: script })) statements.push(await format(session, text));
    const { select, ...target } = interpret(statements, view);
    await session.command(`CREATE TEMPORARY VIEW viewgate_swap AS ${select}`);
    const [stored] = await session.rows<{ sql: string }>(
      `SELECT create_table_query AS sql FROM system.tables WHERE database = '' AND name = 'viewgate_swap'`,
    );
    const qualified = parseCreation(stored?.sql ?? '', view.database).select ?? select;
    if (cutAtUnion(qualified)[1] !== '')
      throw new UsageError('An insert runs only the first branch of a UNION: give each branch a view of its own.');
    requireNoSecret('The new SELECT', qualified);
    requireSameSource(qualified, view);
    const outputs = await session.rows<{ name: string }>(`DESCRIBE (${qualified})`);
    return { ...target, select: qualified, outputs: outputs.map(({ name }) => name) };
  } catch (error) {
    if (!(error instanceof ServerError) || error.errorClass === 'passing') throw error;
    throw new UsageError(`ClickHouse does not take the new definition: ${error.message}`);
  } finally {
    await session.endSession();
  }
}

async function format(clickhouse: ClickHouse, text: string): Promise<string> {
  const [row] = await clickhouse.rows<{ sql: string }>('SELECT formatQuerySingleLine({text:String}) AS sql', { text });
  return row?.sql ?? '';
}

const CREATES_TABLE = /^CREATE (OR REPLACE )?TABLE /;
const CREATES_VIEW = /^CREATE (OR REPLACE )?MATERIALIZED VIEW /;

function interpret(statements: readonly string[], view: View): Omit<SwapFile, 'outputs'> {
  const [first = '', second] = statements;
  const table = CREATES_TABLE.test(first) ? parse(first, view) : undefined;
  const last = (table ? second : first) ?? '';
  const whole = CREATES_VIEW.test(last) ? parse(last, view) : undefined;
  const select = whole?.select ?? (/^(SELECT|WITH|\()/.test(last) ? last : undefined);
  if (select === undefined || statements.length !== (table ? 2 : 1)) {
    const found = statements.map((statement) => `"${statement.slice(0, 30)}…"`).join(', ') || 'no statement';
    throw new UsageError(
      `The file must hold a SELECT or a CREATE MATERIALIZED VIEW, after at most one CREATE TABLE, and it holds ${found}.`,
    );
  }
  if (whole && !isSame(whole.name, view)) {
    throw new UsageError(`The file creates the view ${nameOf(whole.name)}, but the view to swap is ${view.name}.`);
  }
  if (table && whole && !(whole.to && isSame(whole.to, table.name))) {
    throw new UsageError(`The file creates the table ${nameOf(table.name)}, but its view does not write TO it.`);
  }
  if (table) return { select, destination: table.name, definition: table.body };
  if (!whole?.clauses.includes('ENGINE')) return { select, destination: whole?.to };
  const definition = whole.storage.startsWith('(') ? whole.storage : `${whole.storage} EMPTY AS ${select}`;
  return { select, destination: whole.name, definition };
}

function parse(statement: string, view: View): Creation {
  const creation = parseCreation(statement, view.database);
  const clause = ['CLUSTER', 'REFRESH'].find((word) => creation.clauses.includes(word));
  if (clause) throw new UsageError(`A swap cannot create ${nameOf(creation.name)} with ${clause}.`);
  return creation;
}

function requireSameSource(select: string, { source, name }: View): void {
  const tokens = tokenize(select);
  const tables = tokens.flatMap((_, at) => tableNameAt(tokens, at) ?? []);
  if (tables.some((table) => isSame(table, source))) return;
  throw new UsageError(
    `The new SELECT must read ${nameOf(source)}, as ${name} does. For another source, make a new view.`,
  );
}
