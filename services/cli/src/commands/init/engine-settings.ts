import { type ClickHouse, isSyntax, splitList, type Table, type Token, tokenize } from '@viewgate/clickhouse';
import { Fault } from '@viewgate/core';
import { outsideBrackets } from '@viewgate/views';

/** What the arguments of Kafka(…) stand for, in order. */
const ARGUMENTS = [
  'broker_list',
  'topic_list',
  'group_name',
  'format',
  'row_delimiter',
  'schema',
  'num_consumers',
  'max_block_size',
  'skip_broken_messages',
  'commit_every_batch',
  'client_id',
  'poll_timeout_ms',
  'poll_max_batch_size',
  'flush_interval_ms',
  'thread_per_consumer',
  'handle_error_mode',
  'commit_on_select',
  'max_rows_per_message',
];

/** What the server shows in place of a secret. */
export const HIDDEN = '[HIDDEN]';

/** A Kafka table's settings, from its named collection, its arguments and its SETTINGS, with macros filled in. */
export async function readEngineSettings(clickhouse: ClickHouse, table: Table): Promise<Map<string, string>> {
  const { collection, settings } = parseEngine(table.engineFull);
  const all = new Map([...(collection === undefined ? [] : await readCollection(clickhouse, collection)), ...settings]);
  const macros = new Map([
    ['database', table.database],
    ['table', table.table],
  ]);
  if (table.engineFull.includes('{') || collection !== undefined) {
    const rows = await clickhouse.rows<{ macro: string; substitution: string }>('SELECT * FROM system.macros');
    for (const { macro, substitution } of rows) macros.set(macro, substitution);
  }
  for (const key of ['kafka_broker_list', 'kafka_topic_list', 'kafka_group_name']) {
    const value = all.get(key)?.replace(/\{(\w+)\}/g, (whole, name: string) => macros.get(name) ?? whole);
    if (value !== undefined) all.set(key, value);
  }
  return all;
}

export function parseEngine(engine: string): { collection?: string; settings: Map<string, string> } {
  const tokens = tokenize(engine);
  const keyword = outsideBrackets(tokens).find((token) => isSyntax(token, 'SETTINGS'));
  const at = keyword ? tokens.indexOf(keyword) : tokens.length;
  const given = splitList(tokens.slice(2, Math.max(2, at - 1)));
  const collection = given[0]?.length === 1 && given[0][0]?.kind !== 'string' ? given.shift()?.[0]?.text : undefined;
  const textOf = (value: readonly Token[]): string => value.map(({ text }) => text).join('');
  const settings = new Map<string, string>();
  for (const [index, part] of [...given, ...splitList(tokens.slice(at + 1))].entries()) {
    if (isSyntax(part[1], '=')) settings.set(textOf(part.slice(0, 1)), textOf(part.slice(2)));
    else settings.set(`kafka_${ARGUMENTS[index]}`, textOf(part));
  }
  return { collection, settings };
}

async function readCollection(clickhouse: ClickHouse, name: string): Promise<[string, string][]> {
  const [row] = await clickhouse
    .with({ format_display_secrets_in_show_and_select: 1 })
    .rows<{ collection: Record<string, string> }>(
      'SELECT collection FROM system.named_collections WHERE name = {name:String}',
      { name },
    );
  const entries = Object.entries(row?.collection ?? {});
  if (entries.some(([, value]) => value !== HIDDEN)) return entries;
  throw new Fault(
    'setup',
    'collection-hidden',
    `The table takes its settings from the named collection ${name}, which ClickHouse does not show to this user.`,
    'Turn on display_secrets_in_show_and_select for the server and the user, or write the stream by hand: see docs/migrating.md.',
  );
}
