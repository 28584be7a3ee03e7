import { type Graph, isBefore26_12, type Server, type Table, type View } from './graph.ts';
import { isSyntax, namesIn, quoteTable, tokenize } from './sql.ts';
import { feedersOf, isUnstableColumn } from './stability.ts';

/** What `prepare` sets, which is the default of Replicated tables. */
const PREPARED_WINDOW = 10_000;

/** For how long a table remembers a token. */
export interface Window {
  readonly parts: number;
  readonly seconds: number;
}

/** Something that would let a resent block count twice. */
export interface Obstacle {
  readonly rule: 'no-dedup-window' | 'unstable-partition';
  readonly table: Table;
  readonly view?: View;
  readonly message: string;
  readonly fix: string;
  /** Whether `fix` is a statement that `prepare` may run. */
  readonly isStatement: boolean;
}

export const isMergeTree = (table: Table): boolean => table.engine.endsWith('MergeTree');
export const isReplicated = (table: Table): boolean => /^(Replicated|Shared)/.test(table.engine);
const windowSetting = (table: Table): string => `${isReplicated(table) ? '' : 'non_'}replicated_deduplication_window`;

export function windowOf(table: Table, server: Server): Window {
  if (table.engine === 'Null') return { parts: Number.POSITIVE_INFINITY, seconds: Number.POSITIVE_INFINITY };
  if (!isMergeTree(table)) return { parts: 0, seconds: 0 };
  const tokens = tokenize(table.engineFull);
  const setting = (name: string): number => {
    const at = tokens.findIndex((token) => isSyntax(token, name));
    return Number(at < 0 ? server.tableDefaults[name] : tokens[at + 2]?.text);
  };
  return {
    parts: Math.floor(setting(windowSetting(table)) / (isBefore26_12(server) ? 2 : 1)),
    seconds: isReplicated(table) ? setting('replicated_deduplication_window_seconds') : Number.POSITIVE_INFINITY,
  };
}

export function obstaclesOf(graph: Graph): Obstacle[] {
  return graph.tables.flatMap((table) => windowObstacle(table, graph) ?? partitionObstacle(table, graph) ?? []);
}

function windowObstacle(table: Table, { server, root, directConfig }: Graph): Obstacle | undefined {
  if (windowOf(table, server).parts > 0) return undefined;
  if (table.engine === 'Distributed') {
    const message = `${table.name} is a Distributed table, which hides its shards' windows, views and errors.`;
    const fix =
      table === root && directConfig
        ? `Write its shards directly, with this config (check the HTTP ports):\n${directConfig}`
        : 'Write the local table instead, and list its servers under clickhouse.shards: see docs/clusters.md.';
    return { rule: 'no-dedup-window', table, message, fix, isStatement: false };
  }
  if (!isMergeTree(table)) {
    const message = `${table.name} has the engine ${table.engine}, which cannot recognise a block that is sent again.`;
    const fix = 'Use a MergeTree or Null table, or accept duplicates with `delivery: at_least_once`.';
    return { rule: 'no-dedup-window', table, message, fix, isStatement: false };
  }
  const message = `${table.name} has no deduplication window, so a block that is sent again would count twice.`;
  const fix = `ALTER TABLE ${quoteTable(table)} MODIFY SETTING ${windowSetting(table)} = ${PREPARED_WINDOW}`;
  return { rule: 'no-dedup-window', table, message, fix, isStatement: true };
}

/** Tokens are kept for each partition, so a row that may land in another partition next time defeats them. */
function partitionObstacle(table: Table, graph: Graph): Obstacle | undefined {
  for (const view of feedersOf(graph, table)) {
    const column = [...namesIn(table.partitionKey)].find((name) => isUnstableColumn(graph, table, name, view));
    if (!column) continue;
    const message = `${table.name} is partitioned by ${column}, which ${view?.name ?? 'its default'} takes from the clock or from chance: a block sent again could land in another partition and count twice.`;
    const fix = `Derive ${column} from the row, for example from a column of ${graph.root.name} with DEFAULT now(), which viewgate fills.`;
    return { rule: 'unstable-partition', table, view, message, fix, isStatement: false };
  }
  return undefined;
}
