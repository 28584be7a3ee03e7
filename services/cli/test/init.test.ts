// biome-ignore-all lint/suspicious/noTemplateCurlyInString: Connect's own syntax for config providers
import { quoteString } from '@viewgate/clickhouse';
import { UsageError, Variable } from '@viewgate/core';
import { stringify } from 'dot-properties';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseConnectFile } from '../src/commands/init/connect-file.ts';
import { Draft } from '../src/commands/init/draft.ts';
import { parseEngine } from '../src/commands/init/engine-settings.ts';
import { convertViews } from '../src/commands/init/engine-views.ts';
import { convertConnector } from '../src/commands/init/from-connect.ts';

const CONNECTOR = `
name = sink
connector.class=com.clickhouse.kafka.connect.ClickHouseSinkConnector
topics=orders, refunds,\\
  clicks
topic2TableMap=refunds=orders
database=shop
hostname=ch.example.com
password=hunter2
bootstrap.servers=worker:9092
consumer.override.bootstrap.servers=a:9093,b:9093
consumer.security.protocol=SASL_SSL
consumer.sasl.mechanism=SCRAM-SHA-512
consumer.sasl.jaas.config=ScramLoginModule required username="sink" password="hunter2";
value.converter=io.confluent.connect.avro.AvroConverter
value.converter.schema.registry.url=https://me:hunter2@registry.example.com
clickhouseSettings=async_insert=1,insert_quorum=2
transforms=at,rename
transforms.at.type=org.apache.kafka.connect.transforms.InsertField$Value
transforms.at.offset.field=at!
transforms.rename.type=org.apache.kafka.connect.transforms.ReplaceField$Value
transforms.rename.renames=at:position,userId:user_id
tasks.max=4
`;

async function convert(more = '') {
  const draft = new Draft();
  await convertConnector(draft, new Map(parseConnectFile(CONNECTOR + more, 'f')), async () => []);
  return draft;
}
const unconverted = ({ notes }) => notes.filter(({ fate }) => fate === 'unconverted').map(({ subject }) => subject);

test('a connector becomes a stream for each table, and its secrets references', async () => {
  const draft = await convert();
  const shared = {
    take_over: 'connect-sink',
    format: 'avro',
    columns: { position: { kafka: 'offset' }, user_id: { field: 'userId' } },
    settings: { insert_quorum: '2' },
  };
  const { kafka, clickhouse, schema_registry, notes } = draft;
  expect({ kafka, clickhouse, schema_registry, ...Object.fromEntries(draft.streams) }).toEqual({
    kafka: {
      brokers: ['a:9093', 'b:9093'],
      tls: true,
      sasl: { mechanism: 'scram-sha-512', username: 'sink', password: new Variable('KAFKA_PASSWORD') },
    },
    clickhouse: { url: 'https://ch.example.com:8443', password: new Variable('CLICKHOUSE_PASSWORD') },
    schema_registry: {
      url: 'https://registry.example.com',
      username: 'me',
      password: new Variable('REGISTRY_PASSWORD'),
    },
    orders: { topic: ['orders', 'refunds'], table: 'shop.orders', ...shared },
    clicks: { topic: 'clicks', table: 'shop.clicks', ...shared },
  });
  expect(unconverted(draft)).toEqual([]);
  expect(JSON.stringify(notes)).not.toContain('hunter2');
  const subjects = notes.map(({ subject }) => subject);
  expect(subjects).toEqual(expect.arrayContaining(parseConnectFile(CONNECTOR, 'f').map(([key]) => key)));
});

test.each([
  ['someNewOption=1', ['someNewOption']],
  ['transforms.rename.type=Flatten$Value', ['transforms.rename.type', 'transforms.rename.renames']],
  ['transforms.rename.exclude=card', ['transforms.rename.exclude']],
  ['value.converter=org.apache.kafka.connect.json.JsonConverter', ['value.converter.schemas.enable']],
  ['consumer.sasl.mechanism=GSSAPI', ['SASL GSSAPI']],
  ['database=${file:/etc/sink:db}', ['database']],
  ['password=${file:/etc/sink:password}', []],
])('with %s, %j is not converted', async (line, subjects) => {
  expect(unconverted(await convert(line))).toEqual(subjects);
});

test('JSON and properties give the same settings', () => {
  const settings = fc.dictionary(fc.stringMatching(/^k[\w.]{0,9}$/), fc.string({ unit: 'grapheme' }));
  fc.assert(
    fc.property(settings, (config) => {
      for (const text of [JSON.stringify(config), JSON.stringify({ config }), stringify(config, { lineWidth: null })]) {
        expect(parseConnectFile(text, 'f')).toEqual(Object.entries(config));
      }
    }),
    { seed: 1, numRuns: 50 },
  );
  expect(() => parseConnectFile('{"password": hunter2}', 'f')).toThrow(new UsageError('f: this is not valid JSON.'));
});

test("a Kafka table's settings are read wherever they stand", () => {
  fc.assert(
    fc.property(fc.string(), fc.string(), (brokers, group) => {
      const [a, b] = [brokers, group].map(quoteString);
      const engines = [
        `Kafka(${a}) SETTINGS kafka_group_name = ${b}`,
        `Kafka SETTINGS kafka_broker_list = ${a}, kafka_group_name = ${b}`,
        `Kafka(shared, kafka_broker_list = ${a}, kafka_group_name = ${b})`,
      ];
      const expected = { kafka_broker_list: brokers, kafka_group_name: group };
      for (const engine of engines) expect(Object.fromEntries(parseEngine(engine).settings)).toEqual(expected);
      expect(engines.map((engine) => parseEngine(engine).collection)).toEqual([undefined, undefined, 'shared']);
    }),
    { seed: 1 },
  );
});

test.each([
  ['* FROM d.q', 'a String, b String', 'd.t'],
  ['a, b FROM d.q', 'a LowCardinality(String), b String', 'd.t'],
  ['a, b FROM d.q', 'a UInt8, b String', 'd.q_in'],
  ['a, b FROM d.q', 'a String DEFAULT, b String', 'd.q_in'],
  ['a AS b, b AS a FROM d.q', 'a String, b String', 'd.q_in'],
  ['DISTINCT a FROM d.q', 'a String', 'd.q_in'],
  ["a FROM d.q WHERE b = ''", 'a String', 'd.q_in'],
  ['a FROM d.q UNION ALL SELECT a FROM d.q', 'a String', 'd.q_in'],
  ['_timestamp AS a FROM d.q', 'a UInt32', 'd.q_in'],
])('SELECT %s into (%s) makes the stream write to %s', (select, into, table) => {
  const tableOf = (name, list) => ({
    database: 'd',
    table: name,
    columns: list.split(', ').map((column) => {
      const [name, type, defaultKind = ''] = column.split(' ');
      return { name, type, defaultKind, defaultExpression: '' };
    }),
  });
  const view = { database: 'd', table: 'v', select: `SELECT ${select}`, createQuery: '', target: tableOf('t', into) };
  expect(convertViews(new Draft(), { root: tableOf('q', 'a String, b String'), children: [view] }).table).toBe(table);
});
