import { type ClickHouse, type TableName, WORK_PREFIX } from '@viewgate/clickhouse';
import { RegistryClient } from '@viewgate/columns/registry';
import { qualifyName, suggest, UsageError } from '@viewgate/core';
import type { Connections, StreamContext } from '@viewgate/gateway';
import { latestRecords } from '../../latest-records.ts';
import { configName, type Draft } from './draft.ts';
import { parseEngine } from './engine-settings.ts';

interface Candidate extends TableName {
  readonly name: string;
  readonly engine: string;
  readonly engineFull: string;
  readonly rows: number | null;
}

/** Adds a stream for each `topic=table` or, with none, for each topic that one table is named after. */
export async function surveyCluster(
  draft: Draft,
  { kafka, clickhouse, config, streams }: Connections,
  pairs: readonly string[],
  database?: string,
): Promise<void> {
  const [topics, all] = await Promise.all([kafka.listTopics(), readTables(clickhouse)]);
  const tables = all.filter(
    (table) => /MergeTree$|^Null$/.test(table.engine) && (database ?? table.database) === table.database,
  );
  const chosen =
    pairs.length > 0
      ? pairs.map((pair) => choose(pair, tables, database ?? config.clickhouse.database))
      : matchByName(draft, topics, tables);

  for (const [topic, table] of chosen) {
    if (pairs.length === 0 && config.streams.some((stream) => stream.topic?.includes(topic))) continue;
    const reader = all.find((other) => other.engine === 'Kafka' && topicsOf(other).includes(topic));
    if (reader) {
      const text = `the Kafka table ${reader.name} reads it; --from-table ${reader.name} takes over where that stops`;
      draft.note(pairs.length > 0 ? 'unconverted' : 'differs', topic, text);
      if (pairs.length === 0) continue;
    }
    if (table.rows) {
      draft.note(
        'differs',
        table.name,
        `it has rows, and ${topic} is read from its start: if they came from there, set take_over`,
      );
    }
    const exists = topics.includes(topic);
    if (!exists) {
      draft.missingTopics.add(topic);
      draft.note(
        'differs',
        topic,
        `there is no such topic, so \`prepare\` will create it${suggest(topic, topics.slice(0, 20))}`,
      );
    }
    const format = exists ? await formatOf(draft, streams[0] as StreamContext, topic) : undefined;
    draft.addStream(table.table, { topic, table: configName(table), format });
  }
  if (draft.streams.size > 0) return;
  const reasons = draft.notes
    .filter(({ fate }) => fate === 'differs')
    .map(({ subject, text }) => `\n${subject}: ${text}`);
  throw new UsageError(
    `No new topic has a table of its name. Name the pairs, as in: viewgate init api-requests=analytics.requests${reasons.join('')}`,
  );
}

function readTables(clickhouse: ClickHouse): Promise<Candidate[]> {
  return clickhouse.rows<Candidate>(
    `SELECT concat(database, '.', table) AS name, * FROM (
       SELECT database, name AS table, engine, engine_full AS engineFull, total_rows AS rows FROM system.tables
       WHERE database != 'system' AND NOT startsWith(name, '.inner') AND NOT startsWith(name, {work:String}))
     ORDER BY name`,
    { work: WORK_PREFIX },
  );
}

function topicsOf({ engineFull }: Candidate): string[] {
  return (
    parseEngine(engineFull)
      .settings.get('kafka_topic_list')
      ?.split(/\s*,\s*/) ?? []
  );
}

function choose(pair: string, tables: readonly Candidate[], database: string): [string, Candidate] {
  const [topic, given] = pair.split(/=(.*)/s);
  if (!topic || !given) throw new UsageError(`Expected topic=table, not "${pair}".`);
  const name = qualifyName(given, database);
  const table = tables.find((candidate) => candidate.name === name);
  if (table) return [topic, table];
  throw new UsageError(
    `There is no MergeTree or Null table ${name}${suggest(
      name,
      tables.map((other) => other.name),
    )}`,
  );
}

/** `api-requests` and `analytics.api-requests` both match `analytics.api_requests`. */
function matchByName(draft: Draft, topics: readonly string[], tables: readonly Candidate[]): [string, Candidate][] {
  const plain = (name: string): string => name.toLowerCase().replace(/[.-]/g, '_');
  const named = new Map<string, Candidate[]>();
  for (const table of tables) {
    for (const name of [table.table, table.name].map(plain)) named.set(name, [...(named.get(name) ?? []), table]);
  }
  return topics.flatMap((topic): [string, Candidate][] => {
    const [table, other] = named.get(plain(topic)) ?? [];
    if (table && other)
      draft.note('differs', topic, `left out: both ${table.name} and ${other.name} are named after it`);
    return table && !other ? [[topic, table]] : [];
  });
}

/** By the topic's latest message. Undefined is JSON. */
async function formatOf(draft: Draft, context: StreamContext, topic: string): Promise<string | undefined> {
  const records = await latestRecords({ ...context, stream: { ...context.stream, topic: [topic] } }, 10);
  const values = records.flatMap(({ value }) => (value?.length ? Buffer.from(value) : []));
  const isJson = (bytes: Buffer): boolean => /^\s*[{[]/.test(bytes.toString('utf8', 0, 100));
  if (values.length === 0 || values.some((value) => isJson(value))) return undefined;
  const framed = values.findLast((value) => value[0] === 0 && value.length > 5);
  const { schema_registry: registry } = context.config;
  const schema = framed && registry && (await new RegistryClient(registry).lookUp(framed.readUInt32BE(1)));
  if (schema && 'type' in schema) return schema.type === 'JSON' ? undefined : schema.type.toLowerCase();
  if (framed && framed.toString('latin1', 5, 7) === '{"') return undefined;
  const text =
    framed && !registry
      ? 'its messages name a schema: give --registry'
      : 'its messages are not JSON: set "format" and "schema"';
  draft.note('unconverted', topic, text);
  return undefined;
}
