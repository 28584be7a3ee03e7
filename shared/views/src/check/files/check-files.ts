import type { ClickHouse, Graph } from '@viewgate/clickhouse';
import { type Finding, type StreamConfig, tablesOf } from '@viewgate/core';
import type { SqlFile } from '../../syntax/split.ts';
import { type Checked, checkTables } from '../check.ts';
import { inOrder } from '../finding.ts';
import { findRoots } from '../roots.ts';
import { Loader } from './load.ts';
import { Scratch } from './scratch.ts';

interface Options {
  /** For names that are written without one. */
  readonly database: string;
  readonly streams?: readonly StreamConfig[];
  readonly signal?: AbortSignal;
}

/** Checks DDL in scratch databases, which it drops again, and reports under the names in the files. */
export async function checkFiles(
  clickhouse: ClickHouse,
  files: readonly SqlFile[],
  options: Options,
): Promise<Checked> {
  const scratch = new Scratch(clickhouse);
  const loader = new Loader(clickhouse, scratch, options.signal);
  try {
    await loader.load(files, options.database);
    const streamOf = (table: string): StreamConfig | undefined =>
      options.streams?.find((stream) => tablesOf(stream).includes(scratch.reveal(table)));
    const roots = await findRoots(clickhouse, scratch.databases);
    const entries = roots.map((table) => ({ table, stream: streamOf(table) }));
    const checked = await checkTables(clickhouse, entries, (graph) => restoreEngines(graph, loader.engines));
    return underWrittenNames(checked, loader, scratch);
  } finally {
    await scratch.drop();
  }
}

function restoreEngines({ tables }: Graph, engines: ReadonlyMap<string, string>): void {
  for (const table of tables) {
    const engine = engines.get(table.uuid) ?? engines.get(table.table.replace('.inner_id.', ''));
    if (engine) Object.assign(table, { engine });
  }
}

function underWrittenNames({ graphs, findings }: Checked, loader: Loader, scratch: Scratch): Checked {
  const views = graphs.flatMap(({ graph }) => graph.views);
  // A view's own table is named after a UUID that only the scratch copy has.
  const ownerOf = (uuid: string): string => views.find((view) => view.uuid === uuid)?.table ?? uuid;
  const reveal = (text: string, isSql = false): string =>
    scratch.reveal(text, isSql).replace(/\.inner_id\.([\da-f-]{36})/g, (_, uuid) => `.inner.${ownerOf(uuid)}`);
  const placed = findings.map((finding): Finding => {
    const owner = views.find(({ target }) => target.name === finding.object);
    const place = loader.places.get(finding.object) ?? loader.places.get(owner?.name ?? '');
    return { ...finding, file: place?.file, line: place?.line };
  });
  const revealed = [...loader.findings, ...placed].map((finding) => ({
    ...finding,
    object: reveal(finding.object),
    message: reveal(finding.message),
    fix: reveal(finding.fix, finding.fixKind !== 'advice'),
  }));
  for (const part of new Set(graphs.flatMap(({ graph }) => [...graph.tables, ...graph.views]))) {
    Object.assign(part, { name: reveal(part.name) });
  }
  return { graphs, findings: inOrder(revealed) };
}
