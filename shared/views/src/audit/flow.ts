import type { ClickHouse } from '@viewgate/clickhouse';
import { pause } from '@viewgate/core';
import { openIntents } from '@viewgate/delivery';
import type { LetterBook, Letters } from './letter-book.ts';

const POLL_MS = 100;
const PATIENCE_MS = 15_000;

/** The writes to a set of tables at one moment. */
export interface Mark {
  /** The blocks, replays and other writers' inserts that have begun and not ended. */
  readonly underWay: readonly string[];
  /** Changes whenever a block closes. */
  readonly offsets: string;
  /** In the order of the books. */
  readonly letters: readonly Letters[];
}

/** Watches what is being written, since a block that is half-way through its views looks just like a loss. */
export class Flow {
  /** What did not end while it was waited for, and is not waited for again. */
  private readonly stuck = new Set<string>();

  constructor(
    readonly books: readonly LetterBook[],
    private readonly clickhouse: ClickHouse,
    private readonly databases: readonly string[],
    private readonly signal?: AbortSignal,
  ) {}

  async mark(): Promise<Mark> {
    const commits = await Promise.all(
      this.books.map(({ context }) => context.kafka.committedOffsets(context.stream.group)),
    );
    const [inserts, ...letters] = await Promise.all([this.otherInserts(), ...this.books.map((book) => book.read())]);
    const blocks = commits.flatMap(openIntents).map(({ block }) => `the block ${block}`);
    const replays = letters.flatMap(({ replay }) => (replay ? `the replay ${replay}` : []));
    const offsets = commits.flat().map(({ topic, partition, offset }) => `${topic} ${partition} ${offset}`);
    return { underWay: [...blocks, ...replays, ...inserts], offsets: offsets.sort().join(), letters };
  }

  /** Waits until all that is under way now has ended. Gives a mark from after that, or else what did not end. */
  async settle(): Promise<Mark | string> {
    const { underWay } = await this.mark();
    const members = await Promise.all(
      this.books.map(({ context }) => context.kafka.groupMembers(context.stream.group)),
    );
    const isAttended = (work: string): boolean => !work.startsWith('the block') || members.flat().length > 0;
    for (const deadline = Date.now() + PATIENCE_MS; ; ) {
      await pause(POLL_MS, this.signal);
      const mark = await this.mark();
      const open = mark.underWay.find((work) => underWay.includes(work));
      if (!open) return mark;
      if (this.stuck.has(open) || !isAttended(open) || Date.now() > deadline || this.signal?.aborted) {
        this.stuck.add(open);
        return open;
      }
    }
  }

  private async otherInserts(): Promise<string[]> {
    const inserts = await this.clickhouse.rows<{ id: string }>(
      `SELECT query_id AS id FROM system.processes
       WHERE query_kind = 'Insert' AND NOT startsWith(Settings['log_comment'], 'viewgate')
         AND (has({databases:Array(String)}, current_database) OR multiSearchAny(query, {databases:Array(String)}))`,
      { databases: this.databases },
    );
    return inserts.map(({ id }) => `the insert ${id}`);
  }
}
