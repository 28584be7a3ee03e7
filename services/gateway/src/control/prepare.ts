import { Fault } from '@viewgate/core';
import type { StreamContext } from '../context.ts';
import { offsetsToTakeOver } from '../take-over.ts';
import { readTopics } from '../topics.ts';
import { withExclusiveStream } from './exclusive.ts';
import { planServers } from './prepare-servers.ts';

export interface Change {
  /** The statement itself, or a sentence for a change to Kafka. */
  readonly description: string;
  apply(): Promise<void>;
}

export interface Preparation {
  readonly changes: readonly Change[];
  /** What only a person can mend. */
  readonly problems: readonly { readonly message: string; readonly fix?: string }[];
}

/** What the streams need before they can keep the promise. It changes nothing by itself. */
export async function planPreparation(contexts: readonly StreamContext[]): Promise<Preparation> {
  const changes = new Map<string, Change>();
  const problems = new Map<string, Preparation['problems'][number]>();
  const plan = (description: string, apply: Change['apply']): void =>
    void changes.set(description, { description, apply });

  const asProblem = (error: unknown): undefined => {
    if (!(error instanceof Fault) || error.kind === 'passing') throw error;
    problems.set(error.message, { message: error.message, fix: error.fix });
  };

  for (const context of contexts) {
    const { kafka, stream, store } = context;
    for (const topic of stream.topic ?? []) {
      if (!(await kafka.describeTopic(topic))) plan(`Create the topic ${topic}`, () => kafka.createTopic(topic));
    }
    const { topic: letters } = store;
    const wrong = (await letters.exists()) ? await letters.wrongConfig() : undefined;
    if (!wrong) plan(`Create the dead-letter topic ${letters.name}`, () => letters.create());
    for (const [key, value] of Object.entries(wrong ?? {})) {
      plan(`Set ${key}=${value} on the topic ${letters.name}`, () =>
        kafka.alterTopicConfig(letters.name, { [key]: value }),
      );
    }

    const servers = await planServers(context);
    for (const { description, apply } of servers.changes) plan(description, apply);
    for (const problem of servers.problems) problems.set(problem.message, problem);

    const takeOver = await planTakeOver(context).catch(asProblem);
    if (takeOver) plan(takeOver.description, takeOver.apply);
  }
  return { changes: [...changes.values()], problems: [...problems.values()] };
}

async function planTakeOver(context: StreamContext): Promise<Change | undefined> {
  const { name, take_over: group } = context.stream;
  if (group === undefined || (await offsetsToTakeOver(context, await readTopics(context))).length === 0)
    return undefined;
  return {
    description: `Start the stream ${name} at the offsets of the group ${group}, whose consumers must never start again`,
    // They are read again, since the question may have been on the screen for a while.
    apply: () =>
      withExclusiveStream(context, async ({ generation, topics }) => {
        const offsets = await offsetsToTakeOver(context, topics);
        if (offsets.length > 0) await generation.commit(offsets.map((offset) => ({ ...offset, metadata: '' })));
      }),
  };
}
