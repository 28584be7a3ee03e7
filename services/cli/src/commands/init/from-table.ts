import { type ClickHouse, quoteTable, readGraph, type Table } from '@viewgate/clickhouse';
import { type Section, UsageError } from '@viewgate/core';
import type { Draft } from './draft.ts';
import { HIDDEN, readEngineSettings } from './engine-settings.ts';
import { convertViews } from './engine-views.ts';
import { convertKafkaLogin } from './kafka-login.ts';
import { type FateRule, OldSettings } from './old-settings.ts';

const RULES: readonly FateRule[] = [
  [/^kafka_(num_consumers|thread_per_consumer|consumers_pool_ttl_ms)$/, 'unneeded', 'see "workers"'],
  [/^kafka_(poll_\w+|consumer_reschedule_ms|client_id|row_delimiter)$/, 'unneeded', 'viewgate sets its own'],
  [/^kafka_commit_\w+$/, 'unneeded', 'offsets are committed with each block'],
  [/^kafka_(max_rows_per_message|compression_\w+)$/, 'unneeded', 'it is for producing'],
  [
    /^(kafka_(skip_broken_messages|handle_error_mode)|input_format_allow_errors_\w+)$/,
    'differs',
    'a broken message becomes a dead letter, and reaches no view',
  ],
  [
    /^(date_time_input_format|input_format_(skip_unknown_fields|import_nested_json|null_as_default|json_read_\w+))$/,
    'differs',
    'values are read as docs/values.md says',
  ],
  [
    /^kafka_(keeper_path|replica_name)$/,
    'unconverted',
    "its offsets are in Keeper, and the group's may lag behind them",
  ],
];

/** Converts a Kafka engine table, with the views that read it. */
export async function convertTable(draft: Draft, clickhouse: ClickHouse, name: string): Promise<void> {
  const graph = await readGraph(clickhouse, name);
  const { root } = graph;
  if (root.engine !== 'Kafka') throw new UsageError(`${name} is a ${root.engine} table: name the Kafka table.`);
  if (graph.children.length === 0) throw new UsageError(`No materialized view reads ${name}, so its rows go nowhere.`);

  const old = new OldSettings(await readEngineSettings(clickhouse, root), draft);
  draft.kafka.brokers = old.takeList('kafka_broker_list', 'kafka.brokers');
  const password = old.take('kafka_sasl_password', 'kafka.sasl.password');
  convertKafkaLogin(draft, {
    protocol: old.take('kafka_security_protocol', 'kafka.tls'),
    mechanism: old.take('kafka_sasl_mechanism', 'kafka.sasl.mechanism'),
    username: old.take('kafka_sasl_username', 'kafka.sasl.username'),
    password: password === HIDDEN ? undefined : password,
  });
  const topics = old.takeList('kafka_topic_list', 'topic');
  const { whole, ...format } = convertFormat(draft, old, root);
  draft.addStream(root.table, {
    ...subscriptionOf(topics),
    ...convertViews(draft, graph, whole),
    take_over: old.take('kafka_group_name', 'take_over'),
    ...format,
    block: convertBlock(old),
  });
  old.noteTheRest(RULES);
  draft.note('differs', '<kafka> in the server’s config', 'SQL cannot read it: copy any TLS or SASL settings by hand');
  draft.stop = `on every server, DETACH TABLE ${quoteTable(root)} PERMANENTLY`;
}

/** To librdkafka, a name that starts with ^ is a pattern for the start of a name. */
function subscriptionOf(topics: readonly string[]): Section {
  if (!topics.some((topic) => topic.startsWith('^'))) return { topic: topics.length === 1 ? topics[0] : topics };
  const patterns = topics.map((topic) => (topic.startsWith('^') ? `${topic}.*` : topic.replaceAll('.', '\\.')));
  return { topic_pattern: patterns.join('|') };
}

/** `whole` is the column that takes the message itself. */
function convertFormat(draft: Draft, old: OldSettings, { name, columns }: Table): Section & { whole?: string } {
  const format = old.take('kafka_format', 'format') ?? '';
  const hasHeader = () => Number(old.take('kafka_schema_registry_skip_bytes', 'format')) > 0;
  if (/^(JSONEachRow|JSONLines|NDJSON|JSONL)$/i.test(format)) {
    hasHeader();
    return {};
  }
  if (/^(JSONAsString|JSONAsObject|RawBLOB|LineAsString)$/i.test(format)) {
    if (!/^JSON/i.test(format)) {
      const text = 'messages must be JSON objects: an array gives a row for each element, and other text a dead letter';
      draft.note('unconverted', format, text);
    }
    return { whole: columns.find(({ defaultKind }) => defaultKind === '')?.name };
  }
  if (/^AvroConfluent$/i.test(format)) {
    const url = old.take('format_avro_schema_registry_url', 'schema_registry.url');
    if (url && !draft.schema_registry.url) draft.setUrl('schema_registry', url.replace(HIDDEN, 'hidden'));
    return { format: 'avro' };
  }
  if (/^ProtobufSingle$/i.test(format)) {
    const [file = '', message] = (old.take(['format_schema', 'kafka_schema'], 'schema') ?? '').split(':');
    if (hasHeader()) return { format: 'protobuf' };
    draft.note(
      'differs',
      'schema.file',
      "copy it, with its imports, from the server's format_schemas to the config's folder",
    );
    return { format: 'protobuf', schema: { file: file.endsWith('.proto') ? file : `${file}.proto`, message } };
  }
  throw new UsageError(`${name} reads ${format}, which viewgate cannot: see docs/formats.md.`);
}

function convertBlock(old: OldSettings): Section | undefined {
  const rows = Number(old.take('kafka_max_block_size', 'block.max_rows'));
  const wait = Number(old.take('kafka_flush_interval_ms', 'block.max_wait'));
  if (!rows && !wait) return undefined;
  return {
    max_rows: rows || undefined,
    min_wait: wait > 1000 ? '1s' : undefined,
    max_wait: wait ? `${wait}ms` : undefined,
  };
}
