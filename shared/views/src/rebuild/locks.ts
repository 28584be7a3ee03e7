import type { ClickHouse, TableName } from '@viewgate/clickhouse';
import { Fault, pause, shortHash } from '@viewgate/core';
import { readOpenReplay, withGroupLock, withLetterLock } from '@viewgate/delivery';
import type { Generation } from '@viewgate/kafka';
import type { Feed, RebuildContext } from './context.ts';
import type { Plan } from './plan.ts';
import type { Run } from './record.ts';

/** Runs `work` as the only backfill or swap of the view. */
export async function withViewLock<T>(
  { kafka, config, feeds }: RebuildContext,
  view: string,
  work: (lock: Generation) => Promise<T>,
): Promise<T> {
  const groupId = `${config.kafka.group}:rebuild:${shortHash([view], 16)}`;
  // Only time tells a run that was killed from one that is alive.
  const deadline = Date.now() + config.kafka.session_timeout + 1_000;
  while ((await kafka.groupMembers(groupId)).length > 0) {
    if (Date.now() > deadline) {
      throw new Fault(
        'passing',
        'rebuild-running',
        `Another backfill or swap of ${view} is running.`,
        'Wait for it, or stop it.',
      );
    }
    await pause(100);
  }
  return withGroupLock(kafka, config, { groupId, topic: feeds[0]?.stream.dead_letter_topic ?? '' }, work);
}

/** Runs `work` while no replay runs, and none is partly written. */
export function withoutReplays<T>(
  context: RebuildContext,
  [feed, ...others]: readonly Feed[],
  work: () => Promise<T>,
): Promise<T> {
  if (!feed) return work();
  const { stream, notes } = feed;
  return withLetterLock(context.kafka, context.config, stream, async () => {
    if (!(await readOpenReplay(notes, stream.group))) return withoutReplays(context, others, work);
    const fix = `Finish it with \`viewgate dlq replay --stream ${stream.name}\`, then run this again.`;
    throw new Fault('setup', 'replay-open', `A replay of the stream ${stream.name} was interrupted.`, fix);
  });
}

/** Runs `work` while nothing of viewgate's writes to the source. */
export function atStandstill<T>(
  { context, feeds, plan }: Run,
  work: (confirm: () => Promise<void>) => Promise<T>,
): Promise<T> {
  return withoutReplays(context, feeds, () =>
    context.pause(plan.streams, async (confirm) => {
      await awaitInserts(context.clickhouse, plan);
      return work(confirm);
    }),
  );
}

const LONGEST_INSERT_MS = 20_000;

/** An insert goes on after its client has died, and keeps the views that it found when it began. */
export async function awaitInserts(
  clickhouse: ClickHouse,
  { source, inlets }: Pick<Plan, 'source' | 'inlets'>,
): Promise<void> {
  const tables: readonly TableName[] = [source, ...inlets];
  const running = async (): Promise<string[]> => {
    const rows = await clickhouse.rows<{ id: string }>(
      `WITH extract(query, '(?is)INSERT\\\\s+INTO\\\\s+(?:TABLE\\\\s+)?(.*?)(?:[(]|\\\\s(?:SELECT|WITH|FORMAT|VALUES|SETTINGS|FROM)\\\\b|$)') AS target
       SELECT query_id AS id FROM system.processes
       WHERE query_kind = 'Insert' AND arrayExists(
         (d, t) -> position(target, t) > 0 AND (current_database = d OR position(target, d) > 0),
         {databases:Array(String)}, {tables:Array(String)})`,
      { databases: tables.map(({ database }) => database), tables: tables.map(({ table }) => table) },
    );
    return rows.map(({ id }) => id);
  };
  const deadline = Date.now() + LONGEST_INSERT_MS;
  for (let waiting = await running(); waiting.length > 0; ) {
    if (Date.now() > deadline) throw sourceBusy(source.name);
    await pause(20);
    waiting = (await running()).filter((id) => waiting.includes(id));
  }
}

export function sourceBusy(source: string): Fault {
  const fix = 'Stop that writer for a moment, and run the same command again.';
  return new Fault('passing', 'source-busy', `Something other than viewgate keeps writing to ${source}.`, fix);
}
