import pTimeout from 'p-timeout';

/** Asks only when it is asked, one query at a time, and never keeps a caller waiting for long. */
export class CachedReading<Value> {
  private last?: { readonly value: Value | undefined; readonly at: number };
  private pending?: Promise<Value | undefined>;

  constructor(
    private readonly read: () => Promise<Value>,
    private readonly freshMs: number,
    private readonly patienceMs: number,
  ) {}

  /** Undefined if the reading failed or is late. A late one serves the next caller. */
  async get(): Promise<Value | undefined> {
    if (this.last && performance.now() - this.last.at < this.freshMs) return this.last.value;
    this.pending ??= this.refresh();
    return pTimeout(this.pending, { milliseconds: this.patienceMs, fallback: () => undefined });
  }

  /** Gives the last value in place of one that is late. */
  async latest(): Promise<Value | undefined> {
    return (await this.get()) ?? this.last?.value;
  }

  /** For when the value is known to have changed. */
  forget(): void {
    this.last = undefined;
  }

  private async refresh(): Promise<Value | undefined> {
    const value = await this.read().catch(() => undefined);
    this.last = { value, at: performance.now() };
    this.pending = undefined;
    return value;
  }
}
