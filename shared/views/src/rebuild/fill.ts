import {
  type Graph,
  quoteName,
  quoteString,
  quoteTable,
  storedColumns,
  type TableName,
  type View,
} from '@viewgate/clickhouse';
import { backoffMs, Fault, pause } from '@viewgate/core';
import { insertSettings } from '@viewgate/delivery';
import { type Batch, batchesOf, readParts, START } from './batches.ts';
import { refusal } from './context.ts';
import { Filler, type Job } from './filler.ts';
import { type Target, workTable } from './plan.ts';
import type { Run } from './record.ts';
import { readTable, readWorkGraph } from './work-tables.ts';

/** About a minute of backing off. */
const MOST_RETRIES = 16;

export function isSince(column: string, since: number): string {
  return `ifNull(${quoteName(column)} >= fromUnixTimestamp64Milli(toInt64(${since})), 0)`;
}

/** Runs the views over whatever is left of the source's snapshot, or of the rows that came after it. */
export async function fillFrom(run: Run, role: 'history' | 'recent', signal?: AbortSignal): Promise<void> {
  const { plan } = run;
  const { clickhouse } = run.context;
  const { since, timeColumn } = plan;
  if ((await rowsLeftIn(run, workTable(plan, role))) === 0) return;
  const filter = role === 'history' && timeColumn && typeof since === 'number' ? isSince(timeColumn, since) : '1';
  const [table, graph] = await Promise.all([
    readTable(clickhouse, workTable(plan, role)),
    readWorkGraph(clickhouse, plan),
  ]);
  await fill(run, { table, graph, filter }, signal);
}

/** Copies the old target's rows from before the range, in the columns that the new one shares. */
export async function carryOver(run: Run, target: Target, from: TableName, signal?: AbortSignal): Promise<void> {
  const { plan } = run;
  const { clickhouse } = run.context;
  const { server } = await readWorkGraph(clickhouse, plan);
  const [table, build] = await Promise.all([
    readTable(clickhouse, from),
    readTable(clickhouse, workTable(plan, 'build', target)),
  ]);
  const outputs = storedColumns(build).flatMap(({ name, type }) => {
    const old = storedColumns(table).find((column) => column.name === name);
    if (!old) return [];
    return old.type === type
      ? quoteName(name)
      : `accurateCast(${quoteName(name)}, ${quoteString(type)}) AS ${quoteName(name)}`;
  });
  if (outputs.length === 0)
    throw refusal(
      `The new target shares no column with ${target.old.name}, so no row can be carried over.`,
      'Keep the names of the columns.',
    );
  const select = `SELECT ${outputs.join(', ')} FROM ${quoteTable(table)}`;
  const view: View = { ...plan.view, select, source: table, target: build, children: [] };
  const graph: Graph = { server, root: table, children: [view], tables: [build], views: [view] };
  const column = target.carry?.timeColumn;
  const filter = column && typeof plan.since === 'number' ? `NOT ${isSince(column, plan.since)}` : '1';
  await fill(run, { table, graph, filter, carriesInto: target.destination }, signal);
}

export async function rowsLeftIn(run: Run, table: TableName): Promise<number> {
  const batches = await batchesLeftIn(run, table);
  return batches.reduce((sum, { rows }) => sum + rows, 0);
}

async function batchesLeftIn({ context, progress, plan }: Run, table: TableName): Promise<Batch[]> {
  const parts = await readParts(context.clickhouse, table);
  return [...batchesOf(parts, progress.cursors[table.table] ?? START, plan.batchRows)];
}

async function fill(run: Run, job: Job, signal?: AbortSignal): Promise<void> {
  const { context, home, plan } = run;
  const stream = plan.streams.length > 0 ? home.stream : { ...home.stream, settings: {} };
  // A list of row numbers can be long.
  const clickhouse = context.clickhouse.with({ ...insertSettings(stream, job.graph), max_query_size: 64 << 20 });
  const batches = await batchesLeftIn(run, job.table);
  const total = batches.reduce((sum, { rows }) => sum + rows, run.progress.rows);
  let filler = new Filler(run, job, clickhouse);
  try {
    for (const batch of batches) {
      context.onProgress?.(run.progress.rows, total);
      if (signal?.aborted) {
        throw new Fault(
          'passing',
          'rebuild-stopped',
          'Stopped.',
          'Run the same command to go on, or add --abort to give up.',
        );
      }
      for (let failures = 0; ; failures++) {
        try {
          await filler.write(batch);
          break;
        } catch (error) {
          const mayPass = error instanceof Fault && error.kind === 'passing' && error.code !== 'fenced';
          if (!mayPass || failures === MOST_RETRIES) throw error;
          await filler.runner.close();
          filler = new Filler(run, job, clickhouse);
          await pause(backoffMs(failures));
        }
      }
    }
  } finally {
    await filler.runner.close();
  }
}
