// A stream with `take_over` starts where the sink that it replaces has stopped. `prepare` copies the offsets, and `run`
// never does: a group is also empty while its consumer restarts, so a person must say that it has stopped for good.
import { tokenize } from '@viewgate/clickhouse';
import { Fault, type Position, partitionKey } from '@viewgate/core';
import { fromCommit } from '@viewgate/delivery';
import type { TopicInfo } from '@viewgate/kafka';
import type { StreamContext } from './context.ts';

/** The old group's offsets that the stream does not stand at yet. Throws while the old consumer could still move them. */
export async function offsetsToTakeOver(context: StreamContext, topics: readonly TopicInfo[]): Promise<Position[]> {
  const { kafka, stream } = context;
  const { take_over: group } = stream;
  if (group === undefined) return [];
  const isOurs = (topic: string): boolean => topics.some(({ name }) => name === topic);
  await requireStopped(context, group, isOurs);

  const offsetsOf = async (id: string) => (await kafka.committedOffsets(id)).filter(({ topic }) => isOurs(topic));
  const [old, own] = await Promise.all([offsetsOf(group), offsetsOf(stream.group)]);
  if (old.length + own.length === 0) {
    throw new Fault(
      'setup',
      'nothing-to-take-over',
      `The group ${group} has no offsets in ${topics.map(({ name }) => name).join(', ')}: its name is wrong, it has read nothing, or its offsets have expired.`,
      'Correct take_over, or remove it to read from the earliest offset.',
    );
  }
  const ownAt = new Map(own.map((commit) => [partitionKey(commit), commit]));
  return old.filter((position) => {
    const commit = ownAt.get(partitionKey(position));
    return !commit || (!fromCommit(commit) && commit.offset < position.offset);
  });
}

/** Throws unless the stream can read without doubling what the old consumer wrote. */
export async function requireTakenOver(context: StreamContext, topics: readonly TopicInfo[]): Promise<void> {
  if ((await offsetsToTakeOver(context, topics)).length === 0) return;
  const message = `The stream does not stand at the offsets of the group ${context.stream.take_over} yet.`;
  throw new Fault(
    'setup',
    'not-taken-over',
    message,
    'Once that consumer has stopped for good, run `viewgate prepare`.',
  );
}

/** The same, for those that only report it. */
export function takeOverFault(context: StreamContext, topics: readonly TopicInfo[]): Promise<Fault | undefined> {
  return requireTakenOver(context, topics).then(
    () => undefined,
    (error: unknown) => {
      if (error instanceof Fault) return error;
      throw error;
    },
  );
}

async function requireStopped(
  { kafka, clickhouse }: StreamContext,
  group: string,
  isOurs: (topic: string) => boolean,
): Promise<void> {
  const [members, engines] = await Promise.all([
    kafka.groupMembers(group),
    clickhouse.rows<{ name: string; engine: string }>(
      `SELECT concat(database, '.', table) AS name, engine FROM (
         SELECT database, name AS table, engine_full AS engine FROM system.tables AS tables
         WHERE tables.engine = 'Kafka' AND notEmpty(dependencies_table))`,
    ),
  ]);
  const refuse = (message: string, fix: string): never => {
    throw new Fault('setup', 'old-consumer-live', `${message}, so rows would count twice.`, fix);
  };
  // A Kafka table that has a view consumes, even if it is out of its group for the moment.
  for (const { name, engine } of engines) {
    const values = tokenize(engine).flatMap(({ kind, text }) => (kind === 'string' ? text : []));
    if (values.includes(group) && values.some((value) => value.split(/\s*,\s*/).some(isOurs))) {
      refuse(`The Kafka table ${name} still feeds its views`, `On every server: DETACH TABLE ${name} PERMANENTLY`);
    }
  }
  // During a rebalance the broker shows no topics.
  if (members.some(({ topics }) => topics.length === 0 || topics.some(isOurs))) {
    refuse(
      `The group ${group} is still reading`,
      'Stop its consumers for good. A paused connector stays in its group.',
    );
  }
}
