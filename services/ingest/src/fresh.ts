import { Fault, messageOf, pause } from '@viewgate/core';

/** However many requests ask, reads are at least this far apart. */
const SPACING_MS = 200;
/** How long a request waits for a read, when there is an older value to go on with. */
const PATIENCE_MS = 2_000;

/** Something that a server knows, remembered through its outages. Times are those of `performance.now()`. */
export class Fresh<T> {
  /** From the last read that succeeded. */
  value: T | undefined;
  /** Of the last read, if it failed. */
  fault: Fault | undefined;
  private startedAt = Number.NEGATIVE_INFINITY;
  private isReading = false;
  private current: Promise<void> = Promise.resolve();
  private next: Promise<void> | undefined;

  constructor(
    private readonly read: () => Promise<T>,
    private readonly onRead: () => void,
  ) {}

  /** Of the last read, in milliseconds since it began. */
  get age(): number {
    return performance.now() - this.startedAt;
  }

  /** Resolves once a read that began after `since` has ended, well or badly, or once the server is slow to answer. */
  refresh(since: number): Promise<void> {
    if (this.startedAt >= since) return this.current;
    this.next ??= this.readNext();
    return this.next;
  }

  private async readNext(): Promise<void> {
    await this.current;
    if (this.age < SPACING_MS) await pause(SPACING_MS - this.age);
    this.next = undefined;
    if (this.isReading) return;
    this.startedAt = performance.now();
    const reading = this.readOnce();
    this.current = this.value === undefined ? reading : untilOverdue(reading);
    return this.current;
  }

  private async readOnce(): Promise<void> {
    this.isReading = true;
    try {
      this.value = await this.read();
      this.fault = undefined;
    } catch (error) {
      this.fault =
        error instanceof Fault
          ? error
          : new Fault(
              'passing',
              'read-failed',
              messageOf(error),
              'It is tried again by itself. If this lasts, please report it with the log.',
            );
    }
    this.isReading = false;
    this.onRead();
  }
}

function untilOverdue(work: Promise<void>): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, PATIENCE_MS);
    void work.then(() => {
      clearTimeout(timer);
      resolve();
    });
  });
}
