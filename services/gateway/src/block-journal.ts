import type { Letter } from '@viewgate/core';
import { type Journal, type Progress, type RecordMiss, writeLetters } from '@viewgate/delivery';
import { causeKey, letterId } from '@viewgate/letters';
import { type Block, FIRST_UNREADABLE } from './block.ts';
import { recordNumbers, recordReader } from './block-records.ts';
import type { Term } from './term.ts';

/** A live block's write-ahead log: progress in the offset commit, and letters in the dead-letter topic. */
export class BlockJournal implements Journal {
  constructor(
    private readonly term: Term,
    private readonly block: Block,
    public progress: Progress,
  ) {}

  async save(progress: Progress): Promise<void> {
    await this.term.checkpoints.saveProgress(this.block.id, progress);
    this.progress = progress;
    this.term.context.report({ event: 'progress-noted', block: this.block.id });
  }

  confirm(): Promise<void> {
    return this.term.generation.confirm();
  }

  async recall(): Promise<RecordMiss[]> {
    const { id, time } = this.block;
    const misses: RecordMiss[] = [];
    let numberOf: ReturnType<typeof recordNumbers> | undefined;
    for await (const page of this.term.context.store.open({ since: time, ids: (letter) => letter.startsWith(id) })) {
      numberOf ??= recordNumbers(this.block);
      for (const letter of page) {
        const { stage, table, shard, path, items, error } = letter;
        const record = numberOf(letter);
        if (record !== undefined) misses.push({ record, stage, table, shard, path, items, error });
      }
    }
    return misses;
  }

  async write(misses: Iterable<RecordMiss>): Promise<void> {
    const { store, report } = this.term.context;
    await this.confirm();
    await writeLetters(store, this.lettersFor(misses), { block: this.block.id, time: this.block.time, report });
  }

  async withdraw(misses: readonly RecordMiss[]): Promise<void> {
    await this.confirm();
    await this.term.context.store.withdraw(
      Array.from(this.lettersFor(misses), ({ id }) => id),
      this.block.time,
    );
  }

  private *lettersFor(misses: Iterable<RecordMiss>): Generator<Letter> {
    const { id: block, time } = this.block;
    const { name: stream, group } = this.term.context.stream;
    const read = recordReader(this.block);
    let last: { topic: string; miss: RecordMiss; cause: string } | undefined;
    for (const miss of misses) {
      const { stage, table, shard, path, items, itemCount, error } = miss;
      const record = read(miss.record);
      // In a flood the cause is the same from one letter to the next, and hashing it each time would show.
      if (last?.topic !== record.topic || last.miss.table !== table || String(last.miss.path) !== String(path)) {
        last = { topic: record.topic, miss, cause: causeKey(record.topic, miss) };
      }
      const isBatch = miss.record >= FIRST_UNREADABLE || undefined;
      yield {
        id: letterId(block, record, last.cause),
        stream,
        group,
        block,
        time,
        stage,
        table,
        shard,
        path,
        items,
        itemCount,
        error,
        record,
        isBatch,
      };
    }
  }
}
