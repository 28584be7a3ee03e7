import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { ClickHouse } from '@viewgate/clickhouse';
import {
  type Addition,
  type Config,
  extendConfig,
  messageOf,
  parseConfig,
  qualifyName,
  textOf,
  UsageError,
} from '@viewgate/core';
import { Connections } from '@viewgate/gateway';
import { pino } from 'pino';
import type { CommonOptions } from '../../define.ts';
import { readInput, readText } from '../../input.ts';
import { print, printJson } from '../../output.ts';
import { jsonSchemaText } from '../schema/json-schema.ts';
import { parseConnectFile } from './connect-file.ts';
import { Draft } from './draft.ts';
import { surveyCluster } from './from-cluster.ts';
import { convertConnector } from './from-connect.ts';
import { convertTable } from './from-table.ts';
import { describeNotes, nextSteps } from './report.ts';

interface Options extends CommonOptions {
  readonly brokers?: string;
  readonly clickhouse?: string;
  readonly registry?: string;
  readonly database?: string;
  readonly fromTable?: string;
  readonly fromConnect?: string[];
  readonly partial?: boolean;
}

const SCHEMA_FILE = 'viewgate.schema.json';
const SECTIONS = ['kafka', 'clickhouse', 'schema_registry'] as const;

/** Reads servers and writes files; it changes nothing on a server. */
export async function main(options: Options, pairs: string[]): Promise<boolean> {
  const { config: file } = options;
  const isNew = !existsSync(file);
  const source = isNew ? `# yaml-language-server: $schema=${SCHEMA_FILE}\n` : textOf(await readInput(file), file);
  const draft = await makeDraft(options, pairs, source);

  const { text, kept } = extendConfig(source, file, additionsOf(draft, options));
  const clash = kept.find(({ path }) => path[0] === 'streams');
  if (clash)
    throw new UsageError(`${file} has a stream "${clash.path[1]}" already. Rename it, or name another file with -c.`);
  for (const { path } of kept)
    draft.note('differs', path.join(), `${file} has this section already, and it stays as it is`);
  const config = load(text, `${file}, as it would be written`, draft);

  const isWritten = options.partial || draft.notes.every(({ fate }) => fate !== 'unconverted');
  const sqlFile = draft.statements.length > 0 ? join(dirname(file), `${[...draft.streams.keys()][0]}.sql`) : undefined;
  const files = new Map<string, string>();
  if (sqlFile) files.set(sqlFile, draft.statements.map((statement) => `${statement};\n`).join('\n'));
  if (sqlFile && existsSync(sqlFile)) throw new UsageError(`${sqlFile} is in the way: move it.`);
  if (isNew) files.set(join(dirname(file), SCHEMA_FILE), jsonSchemaText());
  files.set(file, text);
  const written = isWritten ? [...files.keys()] : [];
  for (const path of written) {
    await writeFile(path, files.get(path) ?? '').catch((error: unknown) => {
      throw new UsageError(`Cannot write ${path}: ${messageOf(error)}`);
    });
  }

  const streams = config.streams.filter(({ name }) => draft.streams.has(name));
  const variables = [...draft.variables.keys()].filter((name) => text.includes(`\${${name}}`));
  const { missingTopics, stop } = draft;
  const next = isWritten ? nextSteps({ file, sqlFile, variables, streams, missingTopics, stop }) : [];
  if (options.json) await printJson({ written, streams: streams.map(({ name }) => name), notes: draft.notes, next });
  else if (!isWritten)
    print(...describeNotes(draft.notes), 'Nothing was written. --partial writes the rest, for you to finish.');
  else {
    print(
      ...describeNotes(draft.notes),
      `Wrote ${written.join(', ')}, with:`,
      ...streams.map(
        ({ name, topic, topic_pattern, table }) => `  ${name}: ${topic?.join(', ') ?? topic_pattern} → ${table}`,
      ),
      '',
      'Next:',
      ...next.map((step, index) => `  ${index + 1}. ${step}`),
    );
  }
  return isWritten;
}

async function makeDraft(options: Options, pairs: readonly string[], source: string): Promise<Draft> {
  const { fromTable, fromConnect, config: file } = options;
  if (pairs.length > 0 && (fromTable ?? fromConnect))
    throw new UsageError('topic=table cannot go with --from-table or --from-connect.');
  const draft = new Draft();
  if (options.clickhouse) draft.setUrl('clickhouse', options.clickhouse);
  if (options.clickhouse && !draft.clickhouse.password)
    draft.setLogin('clickhouse', undefined, process.env.CLICKHOUSE_PASSWORD);
  if (options.registry) draft.setUrl('schema_registry', options.registry);

  // For connecting only. A config is not valid without brokers and a stream, so it gets ones that are never used.
  const configSoFar = (brokers = options.brokers): Config => {
    const { text } = extendConfig(source, file, [
      ...connectionsOf(draft, { ...options, brokers }),
      { path: ['streams', '_init'], value: { topic: '_init', table: '_init', ingest: false } },
    ]);
    return load(text, file, draft);
  };
  const connected = <T>(work: (connections: Connections) => Promise<T>): Promise<T> => {
    const connections = new Connections(configSoFar(), pino({ level: 'silent' }));
    return work(connections).finally(() => connections.close());
  };

  if (fromConnect) {
    const files = await Promise.all(fromConnect.map(async (path) => parseConnectFile(await readText(path), path)));
    await convertConnector(draft, new Map(files.flat()), () => connected(({ kafka }) => kafka.listTopics()));
  } else if (fromTable) {
    const { clickhouse: server } = configSoFar('unused.invalid:1');
    const clickhouse = ClickHouse.connect(server);
    const table = qualifyName(fromTable, options.database ?? server.database);
    await convertTable(draft, clickhouse, table).finally(() => clickhouse.close());
  } else await connected((connections) => surveyCluster(draft, connections, pairs, options.database));
  return draft;
}

/** The old sink may know the brokers by names that only its own network has, so the option wins. */
function connectionsOf(draft: Draft, { brokers }: Options): Addition[] {
  const kafka = { ...draft.kafka, brokers: brokers?.split(/\s*,\s*/) ?? draft.kafka.brokers };
  return SECTIONS.flatMap((name): Addition[] => {
    const { url, brokers, ...rest } = name === 'kafka' ? (kafka as Draft['kafka']) : draft[name];
    return (url ?? brokers) ? [{ path: [name], value: { url, brokers, ...rest } }] : [];
  });
}

function additionsOf(draft: Draft, options: Options): Addition[] {
  const comment = draft.notes.flatMap(({ fate, subject, text }) =>
    fate === 'unconverted' ? `Not converted: ${subject}: ${text}` : [],
  );
  return [
    ...connectionsOf(draft, options),
    ...Array.from(draft.streams, ([name, value]) => ({ path: ['streams', name], value, comment })),
  ];
}

/** A secret that is not at hand must not make the config look wrong. */
function load(text: string, file: string, { variables }: Draft): Config {
  const secrets = Array.from(variables, ([name, value]) => [name, value ?? process.env[name] ?? 'unknown']);
  try {
    return parseConfig(text, file, { ...process.env, ...Object.fromEntries(secrets) });
  } catch (error) {
    const needed = [
      / kafka: is required/.test(messageOf(error)) && '--brokers',
      / clickhouse: is required/.test(messageOf(error)) && '--clickhouse',
      /needs "schema_registry"/.test(messageOf(error)) && '--registry',
    ].filter(Boolean);
    throw needed.length > 0
      ? new UsageError(`Give ${needed.join(' and ')}, or put the section in the config first.`)
      : error;
  }
}
