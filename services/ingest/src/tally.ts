import type { Report, StreamEvent } from '@viewgate/core';

const REPORT_EVERY_MS = 250;

/** Adds requests up, so that reporting costs the same at any rate. */
export class Tally {
  private readonly byStatus = new Map<number, StreamEvent & { event: 'events-ingested' }>();

  constructor(private readonly report: Report) {}

  count(status: number, accepted: number, rejected: number): void {
    if (this.byStatus.size === 0) setTimeout(() => this.flush(), REPORT_EVERY_MS).unref();
    const sums = this.byStatus.get(status) ?? {
      event: 'events-ingested',
      status,
      requests: 0,
      accepted: 0,
      rejected: 0,
    };
    sums.requests++;
    sums.accepted += accepted;
    sums.rejected += rejected;
    this.byStatus.set(status, sums);
  }

  flush(): void {
    for (const sums of this.byStatus.values()) this.report(sums);
    this.byStatus.clear();
  }
}
