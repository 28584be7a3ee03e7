import { type ClickHouse, type Cluster, differenceOf, patiently } from '@viewgate/clickhouse';
import { Fault, type Finding, shardingKeyOf } from '@viewgate/core';
import { findClusterFaults } from '@viewgate/delivery';
import { type Checked, checkTables, type Entry } from './check.ts';
import { familyOf } from './engines.ts';
import { advice, inOrder, listed } from './finding.ts';

interface Answer extends Checked {
  readonly url: string;
}

/** Checks every server, since views and settings are each one's own, and then how they go together. It only reads. */
export async function checkCluster(
  cluster: Cluster,
  entries: readonly Entry[],
  signal?: AbortSignal,
): Promise<Checked> {
  if (cluster.isOneServer) return checkTables(cluster.shards[0].current.with({}, signal), entries);
  const findings: Finding[] = [];
  const ask = async (server: ClickHouse): Promise<Answer[]> => {
    try {
      await patiently((deadline) => server.with({}, deadline).command('SELECT 1'), signal);
      return [{ url: server.url, ...(await checkTables(server.with({}, signal), entries)) }];
    } catch (error) {
      if (!(error instanceof Fault) || signal?.aborted) throw error;
      const message = `It was not checked: ${error.message}`;
      findings.push({
        rule: 'server-unchecked',
        severity: 'error',
        object: server.url,
        message,
        ...advice(error.fix ?? ''),
      });
      return [];
    }
  };
  const answers = (await Promise.all(cluster.servers.map(ask))).flat();
  for (const stream of new Set(entries.flatMap((entry) => entry.stream ?? []))) {
    for (const { code: rule, message, fix = '' } of await findClusterFaults(cluster, stream))
      findings.push({ rule, severity: 'error', object: stream.table, message, ...advice(fix) });
  }
  const graphs = answers[0]?.graphs ?? [];
  if (cluster.shards.length > 1) {
    const leads = cluster.shards.flatMap(
      ({ replicas }) => answers.find(({ url }) => replicas.some((each) => each.url === url)) ?? [],
    );
    findings.push(...differingViews(leads), ...graphs.flatMap(unmergedRows));
  }
  return { graphs, findings: inOrder([...findings, ...locate(answers)]) };
}

/** Each finding once, naming its servers unless all have it. */
function locate(answers: readonly Answer[]): Finding[] {
  const found = new Map<string, { finding: Finding; urls: string[] }>();
  for (const { url, findings } of answers) {
    for (const finding of findings) {
      const key = JSON.stringify(finding);
      found.set(key, { finding, urls: [...(found.get(key)?.urls ?? []), url] });
    }
  }
  return Array.from(found.values(), ({ finding, urls }) =>
    urls.length === answers.length ? finding : { ...finding, message: `At ${listed(urls)}: ${finding.message}` },
  );
}

/** Delivery follows each shard's own views, so this holds nothing. */
function differingViews([first, ...others]: readonly Answer[]): Finding[] {
  return (first?.graphs ?? []).flatMap(({ graph }) =>
    others.flatMap(({ url, graphs }): Finding | [] => {
      const theirs = graphs.find((other) => other.graph.root.name === graph.root.name);
      const difference = theirs && differenceOf([graph], [theirs.graph]);
      if (!difference) return [];
      const message = `${first?.url} and ${url} are shards of one table, but ${difference}, so what becomes of a row depends on its shard.`;
      const fix = advice('Create and alter views ON CLUSTER.');
      return { rule: 'shards-differ', severity: 'error', object: graph.root.name, message, ...fix };
    }),
  );
}

function unmergedRows({ graph, stream }: Checked['graphs'][number]): Finding[] {
  if (!stream || shardingKeyOf(stream, graph.root.name) !== undefined) return [];
  return graph.tables
    .filter((table) => /Replacing|Collapsing|Coalescing/.test(familyOf(table) ?? ''))
    .map((table) => ({
      rule: 'no-sharding-key',
      severity: 'warning',
      object: table.name,
      message: `${table.name} is a ${table.engine}, and blocks go to any shard, so rows with one key land on several and never merge.`,
      ...advice(`Set sharding_key to a hash of the columns that give ${table.sortingKey}.`),
    }));
}
