import { Cluster } from '@viewgate/clickhouse';
import {
  type ClickHouseConfig,
  configSchema,
  Fault,
  type Finding,
  loadConfig,
  type StreamConfig,
  tablesOf,
  UsageError,
} from '@viewgate/core';
import { type Checked, checkCluster, checkFiles, drawMermaid, drawTree, findRoots } from '@viewgate/views';
import { chooseStreams, stopSignal } from '../connect.ts';
import type { CommonOptions } from '../define.ts';
import { readText } from '../input.ts';
import { counted, print, printJson } from '../output.ts';

interface Options extends CommonOptions {
  readonly clickhouse?: string;
  readonly database?: string;
  readonly mermaid?: boolean;
}

interface Setup {
  readonly server: ClickHouseConfig;
  /** Unknown without a config. */
  readonly streams?: readonly StreamConfig[];
}

export async function main(options: Options, files: string[]): Promise<boolean> {
  const setup = await setupOf(options);
  const { graphs, findings } = await (files.length > 0 ? inFiles(setup, options, files) : onServer(setup, options));
  if (options.json) await printJson({ findings });
  else if (options.mermaid) print(...drawMermaid(graphs));
  else {
    const picture = graphs.length > 0 ? drawTree(graphs) : ['Found no materialized views.'];
    print(...picture, '', ...findings.flatMap(describe), summaryOf(findings));
  }
  return findings.every(({ severity }) => severity !== 'error');
}

async function setupOf(options: Options): Promise<Setup> {
  const { clickhouse: url } = options;
  if (url === undefined) {
    const config = await loadConfig(options.config);
    return { server: config.clickhouse, streams: chooseStreams(config, options) };
  }
  const { data: server } = configSchema.shape.clickhouse.safeParse({ url });
  if (!server) throw new UsageError('--clickhouse needs a URL that starts with http:// or https://');
  // A password on the command line would show in the list of processes.
  return { server: { ...server, password: server.password ?? (process.env.CLICKHOUSE_PASSWORD || undefined) } };
}

async function onServer({ server, streams }: Setup, { database }: Options): Promise<Checked> {
  const cluster = new Cluster(server);
  try {
    const entries =
      streams?.flatMap((stream) => tablesOf(stream).map((table) => ({ table, stream }))) ??
      (await findRoots(cluster.shards[0].current, database === undefined ? undefined : [database])).map((table) => ({
        table,
      }));
    return await checkCluster(cluster, entries);
  } finally {
    await cluster.close();
  }
}

async function inFiles({ server, streams }: Setup, options: Options, paths: readonly string[]): Promise<Checked> {
  const files = await Promise.all([...new Set(paths)].map(async (path) => ({ path, text: await readText(path) })));
  const database = options.database ?? server.database;
  const cluster = new Cluster(server);
  const signal = stopSignal();
  try {
    return await checkFiles(cluster.shards[0].current, files, { database, streams, signal });
  } catch (error) {
    throw error === signal.reason ? new Fault('passing', 'stopped', 'Stopped before the check was done.') : error;
  } finally {
    await cluster.close();
  }
}

function describe({ severity, rule, object, message, fix, file, line }: Finding): string[] {
  const heading = `${file === undefined ? '' : `${file}:${line}: `}${severity} [${rule}] ${object}`;
  const indented = (text: string, indent: string): string[] => text.split('\n').map((part) => indent + part);
  return [heading.replaceAll('\n', '\\n'), ...indented(message, '  '), ...indented(fix, '    '), ''];
}

function summaryOf(findings: readonly Finding[]): string {
  const count = (wanted: Finding['severity']): number => findings.filter(({ severity }) => severity === wanted).length;
  return `${counted(count('error'), 'error')}, ${counted(count('warning'), 'warning')}, ${counted(count('info'), 'note')}.`;
}
