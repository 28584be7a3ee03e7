import { refusalOfSetting, type Section, UsageError } from '@viewgate/core';
import { convertConverter, convertTransforms } from './connect-values.ts';
import { configName, type Draft } from './draft.ts';
import { convertKafkaLogin } from './kafka-login.ts';
import { type FateRule, OldSettings } from './old-settings.ts';

const CONSUMER = '(consumer\\.(override\\.)?)';
const RULES: readonly FateRule[] = [
  [/^tasks\.max/, 'unneeded', 'see "workers"'],
  [
    /^(exactlyOnce|zkPath|zkDatabase|keeperOnCluster|tolerateStateMismatch)$/,
    'unneeded',
    'delivery is exactly once, and its state is in Kafka',
  ],
  [/^errors\./, 'differs', 'a bad record becomes a dead letter in <topic>.dlq, and the stream goes on'],
  [/^suppressTableExistenceException$/, 'differs', 'a missing table holds its stream, and nothing is dropped'],
  [
    /^(retryCount|timeoutSeconds|tableRefreshInterval|bypass\w+|ignorePartitionsWhenBatching|client_version|clientCompression|buffer(Count|FlushTime))$/,
    'unneeded',
    'viewgate sets its own',
  ],
  [
    new RegExp(`^${CONSUMER}(max\\.|fetch\\.|session\\.|heartbeat\\.|request\\.|client\\.|partition\\.)`),
    'unneeded',
    'viewgate sets its own',
  ],
  [new RegExp(`^${CONSUMER}isolation\\.level$`), 'differs', 'viewgate reads only committed records'],
  [new RegExp(`^${CONSUMER}auto\\.offset\\.reset$`), 'differs', 'a partition with no offset starts at the earliest'],
  [
    new RegExp(`^${CONSUMER}group\\.protocol$`),
    'unconverted',
    'viewgate cannot see the members of a group with the new protocol',
  ],
  [new RegExp(`^${CONSUMER}?ssl\\.`), 'unconverted', 'set kafka.tls by hand, with PEM files: see docs/security.md'],
  [/^(key|header)\.converter/, 'unneeded', 'keys and headers are read as bytes'],
  [
    /^(group\.id|(offset|config|status)\.(storage|flush)\.|plugin\.|rest\.|listeners|config\.providers|producer\.|admin\.|connector\.client\.)/,
    'unneeded',
    "it is the worker's own",
  ],
  [/^(transforms|predicates)/, 'unconverted', 'use "columns" or "routes", or a materialized view on a Null table'],
  [/^dateTimeFormats$/, 'unconverted', 'viewgate reads ISO 8601 and epochs: see docs/values.md'],
];

/** Converts ClickHouse's Kafka Connect Sink into a stream for each table. */
export async function convertConnector(
  draft: Draft,
  values: ReadonlyMap<string, string>,
  listTopics: () => Promise<string[]>,
): Promise<void> {
  const old = new OldSettings(values, draft);
  if (
    !/^(com\.clickhouse\.kafka\.connect\.)?ClickHouseSink(Connector)?$/.test(
      old.take('connector.class', 'viewgate') ?? '',
    )
  ) {
    throw new UsageError(
      `connector.class is ${old.peek('connector.class') ?? 'missing'}, and must be com.clickhouse.kafka.connect.ClickHouseSinkConnector.`,
    );
  }
  for (const [key, value] of values) {
    if (/\$\{\w+:/.test(value) && !/password|jaas|user\.info/.test(key)) {
      draft.note('unconverted', key, 'its value comes from a config provider: put the value in its place');
    }
  }
  const name = old.take('name', 'take_over');
  const group = old.take('consumer.override.group.id', 'take_over') ?? (name && `connect-${name}`);
  if (!group) throw new UsageError('The connector has no "name", from which its consumer group is known.');

  convertConnections(draft, old);
  const shared = {
    ...convertConverter(draft, old),
    columns: convertTransforms(old),
    settings: convertSettings(draft, old),
  };
  const tableOf = tableFinder(old);
  const topicsOf = new Map<string, string[]>();
  for (const topic of await subscription(old, listTopics)) {
    const table = tableOf(topic);
    topicsOf.set(table, [...(topicsOf.get(table) ?? []), topic]);
  }
  for (const [table, topics] of topicsOf) {
    const topic = topics.length === 1 ? topics[0] : topics;
    draft.addStream(table.slice(table.indexOf('.') + 1).replaceAll('`', ''), {
      topic,
      table,
      take_over: group,
      ...shared,
    });
  }
  old.noteTheRest(RULES);
  draft.stop = `stop or delete the connector ${name ?? group}; a pause is not enough`;
}

function convertConnections(draft: Draft, old: OldSettings): void {
  const ofConsumer = (key: string, into: string): string | undefined =>
    old.take([key, `consumer.${key}`, `consumer.override.${key}`], into);
  draft.kafka.brokers = ofConsumer('bootstrap.servers', 'kafka.brokers')?.split(/\s*,\s*/);
  const jaas = ofConsumer('sasl.jaas.config', 'kafka.sasl') ?? '';
  const inJaas = (key: string): string | undefined =>
    new RegExp(`\\b${key}\\s*=\\s*(["'])((?!\\$\\{).*?)\\1`).exec(jaas)?.[2];
  ofConsumer('sasl.client.callback.handler.class', 'kafka.sasl');
  convertKafkaLogin(draft, {
    protocol: ofConsumer('security.protocol', 'kafka.tls'),
    mechanism: ofConsumer('sasl.mechanism', 'kafka.sasl.mechanism'),
    username: inJaas('username'),
    password: inJaas('password'),
  });

  const [host, port = '8443', ssl] = ['hostname', 'port', 'ssl'].map((key) => old.take(key, 'clickhouse.url'));
  const isTls = ssl === undefined ? port === '8443' : /^true$/i.test(ssl);
  if (host && !draft.clickhouse.url) draft.clickhouse.url = `${isTls ? 'https' : 'http'}://${host}:${port}`;
  draft.setLogin(
    'clickhouse',
    old.take('username', 'clickhouse.username'),
    old.take('password', 'clickhouse.password'),
  );
}

async function subscription(old: OldSettings, listTopics: () => Promise<string[]>): Promise<string[]> {
  const topics = old.takeList('topics', 'topic');
  const pattern = old.peek('topics.regex');
  if (topics.length > 0) return topics;
  if (pattern === undefined) throw new UsageError('The connector has neither "topics" nor "topics.regex".');
  old.note('topics.regex', 'differs', 'each topic that matches now has a stream; add one for a later topic');
  const matcher = compile(pattern);
  const matching = (await listTopics()).filter((topic) => matcher.test(topic) && !/^__|\.dlq$/.test(topic));
  if (matching.length === 0) throw new UsageError('No topic matches topics.regex.');
  return matching;
}

function compile(pattern: string): RegExp {
  try {
    return new RegExp(`^(?:${pattern})$`);
  } catch {
    throw new UsageError('topics.regex is in a syntax that only Java reads: list the topics under "topics".');
  }
}

function tableFinder(old: OldSettings): (topic: string) => string {
  const tables = new Map(pairsOf(old.takeList('topic2TableMap', 'table')));
  const home = old.take('database', 'table') ?? 'default';
  const isSplit = /^true$/i.test(old.take('enableDbTopicSplit', 'table') ?? '');
  const mark = old.take('dbTopicSplitChar', 'table');
  return (topic) => {
    const parts = isSplit && mark ? topic.split(mark) : [];
    const [database = home, name = topic] = parts.length === 2 ? parts : [];
    return configName({ database, table: tables.get(name) ?? name });
  };
}

function convertSettings(draft: Draft, old: OldSettings): Section | undefined {
  const kept = pairsOf(old.takeList('clickhouseSettings', 'settings')).filter(([name, value]) => {
    const isOurs =
      refusalOfSetting(name, value) || /async_insert|^(input_format|date_time_input|wait_end|send_progress)/.test(name);
    if (isOurs)
      draft.note('differs', `clickhouseSettings: ${name}`, 'viewgate reads values, and inserts them, in its own way');
    return !isOurs;
  });
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

function pairsOf(items: readonly string[]): [string, string][] {
  return items.map((item) => {
    const [key = '', value = ''] = item.split(/\s*=\s*/);
    return [key, value];
  });
}
