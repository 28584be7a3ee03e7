import type { ClickHouse } from './connection.ts';
import type { Table } from './graph.ts';
import { isSyntax, splitList, tokenize } from './sql.ts';
import { UNSTABLE_FUNCTION } from './stability.ts';

interface Member {
  readonly weight: number;
  readonly hosts: readonly string[];
}

/** The config that writes a Distributed table's shards directly, as YAML. Undefined if the server knows no such cluster. */
export async function readDirectConfig(clickhouse: ClickHouse, distributed: Table): Promise<string | undefined> {
  const { engineFull } = distributed;
  const tokens = tokenize(engineFull);
  const settingsAt = tokens.findIndex((token) => isSyntax(token, 'SETTINGS'));
  const [cluster, database, table, key] = splitList(tokens.slice(2, (settingsAt < 0 ? tokens.length : settingsAt) - 1));
  const macros = await clickhouse.rows<{ macro: string; substitution: string }>('SELECT * FROM system.macros');
  const name = macros.reduce(
    (text, { macro, substitution }) => text.replaceAll(`{${macro}}`, substitution),
    cluster?.[0]?.text ?? '',
  );
  const members = await clickhouse.rows<Member>(
    `SELECT any(shard_weight) AS weight, arraySort((host, at) -> at, groupArray(host_name), groupArray(replica_num)) AS hosts
     FROM system.clusters WHERE cluster = {name:String} GROUP BY shard_num ORDER BY shard_num`,
    { name },
  );
  if (members.length === 0) return undefined;

  // system.clusters has the native port only.
  const { protocol, port } = new URL(clickhouse.url);
  const urlOf = (host: string): string =>
    `${protocol}//${host.includes(':') ? `[${host}]` : host}${port && `:${port}`}`;
  const isRandom = key?.some(({ text }, at) => isSyntax(key[at + 1], '(') && UNSTABLE_FUNCTION.test(text));
  const expression = key && !isRandom ? engineFull.slice(key[0]?.start, key.at(-1)?.end) : undefined;
  return [
    'clickhouse:',
    '  shards:',
    ...members.map(({ weight, hosts }) => `    - { url: ${JSON.stringify(hosts.map(urlOf))}, weight: ${weight} }`),
    '# in the stream',
    `table: ${JSON.stringify(`${database?.[0]?.text || distributed.database}.${table?.[0]?.text}`)}`,
    ...(expression ? [`sharding_key: ${JSON.stringify(expression)}`] : []),
  ].join('\n');
}
