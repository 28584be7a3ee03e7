import {
  type ClickHouse,
  columnsBehind,
  dataErrorOf,
  type Graph,
  isSyntax,
  isUnstableColumn,
  quoteName,
  quoteTable,
  ServerError,
  tokenize,
  UNSTABLE_FUNCTION,
} from '@viewgate/clickhouse';
import {
  Fault,
  type LetterError,
  type RowList,
  type StreamConfig,
  shardingKeyOf,
  type TableRows,
} from '@viewgate/core';
import { type Failures, findBadRows } from '../isolate/find-bad-rows.ts';
import { TraitIndex } from '../isolate/traits.ts';
import { allRows, without } from '../row-lists.ts';

export interface ShardingKey {
  /** As the server spells it. */
  readonly expression: string;
  /** What a Distributed table casts it to, which decides where a negative value goes. */
  readonly unsigned: 'UInt32' | 'UInt64';
  /** Those that it reads, and those that their defaults read. */
  readonly columns: readonly string[];
}

/** By row. */
export interface KeyValues {
  /** The key's remainder by the sum of the weights. */
  readonly slots: Uint32Array;
  /** A hash of the columns that the key reads. */
  readonly inputs: Uint32Array;
  /** Rows on which the key throws, which have neither. */
  readonly failures: Failures;
}

const TABLE = 'viewgate_sharding';
const known = new WeakMap<Graph, ShardingKey>();

/** By table. It asks the server only about a graph that has changed. */
export async function readShardingKeys(
  clickhouse: ClickHouse,
  stream: StreamConfig,
  graphs: readonly Graph[],
): Promise<Map<string, ShardingKey>> {
  const keys = new Map<string, ShardingKey>();
  for (const graph of graphs) {
    const written = shardingKeyOf(stream, graph.root.name);
    if (written === undefined) continue;
    if (!known.has(graph)) known.set(graph, await readKey(clickhouse, graph, written));
    keys.set(graph.root.name, known.get(graph)!);
  }
  return keys;
}

async function readKey(clickhouse: ClickHouse, graph: Graph, written: string): Promise<ShardingKey> {
  const { root } = graph;
  const refusal = (problem: string, fix = `Correct sharding_key: an integer, such as cityHash64(user_id).`): Fault =>
    new Fault('setup', 'sharding-key-invalid', `The sharding key ${written} of ${root.name} ${problem}`, fix);
  const ask = <Row>(query: string, parameters?: Record<string, string>): Promise<Row[]> =>
    clickhouse.rows<Row>(query, parameters).catch((error: unknown) => {
      throw error instanceof ServerError && error.kind === 'setup' ? refusal(`is refused: ${error.message}`) : error;
    });

  const [formatted] = await ask<{ sql: string }>('SELECT formatQuerySingleLine({sql:String}) AS sql', {
    sql: `SELECT ${written}`,
  });
  const expression = formatted?.sql.slice('SELECT '.length) ?? '';
  const [output] = await ask<{ type: string }>(`DESCRIBE (SELECT (${expression}) FROM ${quoteTable(root)})`);
  const type = output?.type.replace(/^LowCardinality\((.*)\)$/, '$1') ?? '';
  if (!/^(U?Int(8|16|32|64)|Bool)$/.test(type)) throw refusal(`has the type ${type}, and must be an integer.`);

  const columns = columnsBehind(root, expression).map(({ name }) => name);
  const tokens = tokenize(expression);
  const chance =
    tokens.find(({ text }, at) => isSyntax(tokens[at + 1], '(') && UNSTABLE_FUNCTION.test(text))?.text ??
    columns.find((name) => isUnstableColumn(graph, root, name, undefined));
  if (chance) {
    const fix = 'Leave sharding_key out to spread whole blocks evenly, or derive it from the message.';
    throw refusal(`depends on ${chance}, so a row that is sent again could go to another shard.`, fix);
  }
  return { expression, unsigned: type.endsWith('64') ? 'UInt64' : 'UInt32', columns };
}

/** The server works the key out, so every function and default means just what it does for a Distributed table. */
export async function evaluateKey(
  clickhouse: ClickHouse,
  { root }: Graph,
  { expression, unsigned, columns }: ShardingKey,
  rows: TableRows,
  slotCount: number,
): Promise<KeyValues> {
  // No constraint and no other column's expression may refuse a row here: that is for its shard to say.
  const definitions = root.columns.map(({ name, type, defaultKind, defaultExpression }) => {
    const kind = defaultKind === 'ALIAS' ? 'ALIAS' : 'DEFAULT';
    return `${quoteName(name)} ${type}${columns.includes(name) && defaultExpression ? ` ${kind} ${defaultExpression}` : ''}`;
  });
  const query = `SELECT toUInt32(to${unsigned}(${expression}) % ${slotCount}),
                        toUInt32(cityHash64(toString(tuple(${['0', ...columns.map(quoteName)].join(', ')})))) FROM ${TABLE}`;
  const [slots, inputs] = [new Uint32Array(rows.count), new Uint32Array(rows.count)];
  // One thread reads the rows back in their order.
  const session = clickhouse.session().with({ max_threads: 1, allow_suspicious_low_cardinality_types: 1 });
  let isUsed = false;

  const run = async (list: RowList): Promise<void> => {
    if (isUsed) await session.command(`TRUNCATE TABLE ${TABLE}`);
    isUsed = true;
    if (list.length === 0) return;
    await session.insert(TABLE, rows.encode(list, columns));
    let next = 0;
    for await (const values of session.fixedRows(query, 8)) {
      for (let at = 0; at < values.byteLength; at += 8, next++) {
        slots[list[next]!] = values.getUint32(at, true);
        inputs[list[next]!] = values.getUint32(at + 4, true);
      }
    }
    if (next === list.length) return;
    const message = `The sharding key ${expression} of ${root.name} gave ${next} values for ${list.length} rows.`;
    throw new Fault('setup', 'sharding-key-invalid', message, 'It must give one value for each row.');
  };
  const probe = async (list: RowList): Promise<LetterError | undefined> => {
    const error = await dataErrorOf(run(list));
    return (
      error && { message: `The sharding key fails: ${error.message}`, code: error.serverCode, name: error.serverName }
    );
  };

  try {
    await session.command(`CREATE TEMPORARY TABLE ${TABLE} (${definitions.join(', ')}) ENGINE = Memory`);
    const all = allRows(rows.count);
    if (!(await probe(all))) return { slots, inputs, failures: new Map() };
    const failures = await findBadRows(all, {
      probe,
      index: new TraitIndex(rows),
      traits: [],
      columnsFor: () => columns,
    });
    await run(without(all, failures));
    return { slots, inputs, failures };
  } finally {
    await session.endSession();
  }
}
