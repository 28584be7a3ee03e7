import { resolve } from 'node:path';
import type { z } from 'zod';
import { ingestConflictOf } from './ingest.ts';
import { type ConfigProblem, suggest } from './problems.ts';
import type { Config, configSchema } from './schema.ts';
import { type StreamConfig, tablesOf } from './stream.ts';

const NAME_PART = '`(?:[^`\\\\]|\\\\.)+`|"(?:[^"\\\\]|\\\\.)+"';
const QUALIFIED_NAME = new RegExp(`^(?:(${NAME_PART}|[^.\`"][^.]*)\\.)?(${NAME_PART}|.+)$`, 's');

/** Gives `db.name` with no quotes, which is how viewgate names tables and views everywhere. */
export function qualifyName(name: string, defaultDatabase: string): string {
  const [, database = defaultDatabase, table = name] = QUALIFIED_NAME.exec(name) ?? [];
  const unquote = (part: string): string => (/^[`"]/.test(part) ? part.slice(1, -1).replace(/\\(.)/g, '$1') : part);
  return `${unquote(database)}.${unquote(table)}`;
}

/** Fills in the defaults that depend on other keys. */
export function resolveConfig(written: z.output<typeof configSchema>, directory: string): Config {
  const qualify = (name: string): string => qualifyName(name, written.clickhouse.database);
  const qualifyKeys = <T>(byName: Record<string, T>): Record<string, T> =>
    Object.fromEntries(Object.entries(byName).map(([name, value]) => [qualify(name), value]));

  const streams = Object.entries(written.streams).map(
    ([name, stream]): StreamConfig => ({
      ...stream,
      name,
      group: `${written.kafka.group}.${name}`,
      table: qualify(stream.table),
      views: qualifyKeys(stream.views),
      tables: qualifyKeys(stream.tables),
      routes: stream.routes.map((route) => ({ ...route, table: route.table && qualify(route.table) })),
      schema: stream.schema && { ...stream.schema, file: resolve(directory, stream.schema.file) },
      dead_letter_topic: stream.dead_letter_topic ?? `${stream.topic?.[0] ?? name}.dlq`,
    }),
  );
  return { ...written, streams };
}

/** Problems that no single key shows. */
export function conflictsOf(config: Config): ConfigProblem[] {
  const problems: ConfigProblem[] = [];
  const letterTopics = config.streams.map((stream) => stream.dead_letter_topic);
  for (const stream of config.streams) {
    const report = (key: string, message: string): void => {
      problems.push({ path: ['streams', stream.name, key], message });
    };
    if (stream.topic?.includes(stream.dead_letter_topic)) {
      report('dead_letter_topic', 'the stream would read its own letters');
    }
    const ingestConflict = ingestConflictOf(stream, letterTopics);
    if (ingestConflict) report('ingest', ingestConflict);
    const tables = tablesOf(stream);
    for (const name of Object.keys(stream.tables).filter((table) => !tables.includes(table))) {
      report('tables', `the stream writes no table ${name}${suggest(name, tables)}`);
    }
    if (stream.format !== 'json' && !stream.schema && !config.schema_registry) {
      report('format', `${stream.format} needs "schema_registry" at the top, or "schema" in the stream`);
    }
  }
  return problems;
}
