import { type Position, partitionKey, pause } from '@viewgate/core';

const POLL_MS = 100;

interface Waiter {
  readonly ends: readonly Position[];
  settle(isCommitted: boolean): void;
}

/** Tells requests when the stream's group has committed past their records, whichever process consumes them. */
export class CommitWatch {
  private readonly waiters = new Set<Waiter>();
  private nudge = new AbortController();
  private isPolling = false;
  private hasGivenUp = false;

  constructor(private readonly readOffsets: () => Promise<readonly Position[]>) {}

  /** False if the time ran out first. */
  waitFor(ends: readonly Position[], timeoutMs: number): Promise<boolean> {
    if (this.hasGivenUp) return Promise.resolve(false);
    return new Promise((resolve) => {
      const settle = (isCommitted: boolean): void => {
        clearTimeout(timer);
        this.waiters.delete(waiter);
        resolve(isCommitted);
      };
      const waiter = { ends, settle };
      const timer = setTimeout(settle, timeoutMs, false);
      this.waiters.add(waiter);
      if (!this.isPolling) void this.poll();
    });
  }

  /** A block was closed in this process, so a look now is worth it. */
  wake(): void {
    // The default reason is an error, whose stack would keep that block in memory until the next wait.
    this.nudge.abort('block-closed');
  }

  /** Ends every wait, now and from now on. */
  giveUp(): void {
    this.hasGivenUp = true;
    for (const waiter of this.waiters) waiter.settle(false);
  }

  private async poll(): Promise<void> {
    this.isPolling = true;
    while (this.waiters.size > 0) {
      this.nudge = new AbortController();
      // The events are stored, so trouble here only makes the wait longer.
      const offsets = await this.readOffsets().catch(() => []);
      const committed = new Map(offsets.map((position) => [partitionKey(position), position.offset]));
      for (const { ends, settle } of this.waiters) {
        if (ends.every((end) => (committed.get(partitionKey(end)) ?? -1) >= end.offset)) settle(true);
      }
      await pause(POLL_MS, this.nudge.signal);
    }
    this.isPolling = false;
  }
}
