import { type Hold, type Position, partitionKey, type TopicPartition } from '@viewgate/core';
import { type Checkpoint, type IntentPart, type Progress, toCommit } from '@viewgate/delivery';
import { type Generation, mostInOneCommit, type OffsetRange, type TopicInfo } from '@viewgate/kafka';

/** A checkpoint with an intent takes at most 252 bytes. The rest is room for the few that carry progress or choices. */
const SEALED_BYTES = 280;

/** A block is sealed in one commit, and closed in one. */
export function mostPartitionsInBlock(group: string, topics: readonly TopicInfo[]): number {
  const names = topics.map(({ name }) => name);
  return mostInOneCommit(group, names, SEALED_BYTES);
}

export interface BlockRange extends OffsetRange {
  readonly records: number;
}

/** The committed state of the partitions that this member owns in one generation, and every change to it. */
export class Checkpoints {
  private readonly byKey: Map<string, Checkpoint>;
  private lastCommit: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly generation: Generation,
    checkpoints: readonly Checkpoint[],
  ) {
    this.byKey = new Map(checkpoints.map((checkpoint) => [partitionKey(checkpoint), checkpoint]));
  }

  get all(): Checkpoint[] {
    return [...this.byKey.values()];
  }

  /** Records the intent in every partition of the block, with the progress in the first. */
  seal(block: string, time: number, ranges: readonly BlockRange[], progress: Progress): Promise<void> {
    return this.update(() =>
      ranges.map(({ end, records, ...range }, index) => ({
        ...withFirstBlock(this.of(range), time, progress),
        intent: { block, time, partitions: ranges.length, end, records, progress: index === 0 ? progress : undefined },
      })),
    );
  }

  saveProgress(block: string, progress: Progress): Promise<void> {
    return this.update(() =>
      this.partsOf(block).flatMap((part) =>
        part.intent.progress ? { ...part, intent: { ...part.intent, progress } } : [],
      ),
    );
  }

  close(block: string): Promise<void> {
    return this.update(() => this.partsOf(block).map(({ intent, ...part }) => ({ ...part, offset: intent.end })));
  }

  /** In one partition, and only when they have changed. */
  publishChoices(choices: string[]): Promise<void> {
    return this.update(() =>
      this.all.flatMap((checkpoint, index) => {
        const wanted = index === 0 ? choices : undefined;
        return String(checkpoint.choices) === String(wanted) ? [] : { ...checkpoint, choices: wanted };
      }),
    );
  }

  /** For ranges with no record in them, such as aborted transactions. */
  advance(positions: readonly Position[]): Promise<void> {
    return this.update(() => positions.map((position) => ({ ...this.of(position), offset: position.offset })));
  }

  /** Beside the open intent if there is one, since that is what `resume` would act on. */
  publish(hold: Hold | undefined): Promise<void> {
    return this.update(() => {
      const carrier = this.all.find(({ intent }) => intent) ?? this.all[0];
      const changed = this.all.filter((checkpoint) => checkpoint.hold || (hold && checkpoint === carrier));
      return changed.map((checkpoint) => ({ ...checkpoint, hold: checkpoint === carrier ? hold : undefined }));
    });
  }

  /** One commit at a time, each made from the state that the last one left. After a failure, none follows. */
  update(change: () => readonly Checkpoint[]): Promise<void> {
    const commit = this.lastCommit.then(async () => {
      const changed = change();
      if (changed.length > 0) await this.generation.commit(changed.map(toCommit));
      for (const checkpoint of changed) this.byKey.set(partitionKey(checkpoint), checkpoint);
    });
    this.lastCommit = commit;
    return commit;
  }

  private of(partition: TopicPartition): Checkpoint {
    const checkpoint = this.byKey.get(partitionKey(partition));
    if (!checkpoint) throw new Error(`${partitionKey(partition)} is not assigned to this member`);
    return checkpoint;
  }

  private partsOf(block: string): IntentPart[] {
    return this.all.filter((checkpoint): checkpoint is IntentPart => checkpoint.intent?.block === block);
  }
}

function withFirstBlock(checkpoint: Checkpoint, time: number, { routing }: Progress): Checkpoint {
  if (checkpoint.first?.routing === routing) return checkpoint;
  return { ...checkpoint, first: { offset: checkpoint.offset, time, routing } };
}
