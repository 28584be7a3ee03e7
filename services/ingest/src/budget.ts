import { Refusal } from './refusal.ts';

/** The memory that unanswered requests may take together. */
export class Budget {
  used = 0;

  constructor(readonly limit: number) {}
}

/** One request's share of the budget. */
export class Lease {
  private bytes = 0;

  constructor(private readonly budget: Budget) {}

  /** A request that is alone always fits: otherwise one within the other limits could be told to retry for ever. */
  hasRoomFor(bytes: number): boolean {
    const { used, limit } = this.budget;
    return used + bytes <= limit || used === this.bytes;
  }

  take(bytes: number): void {
    if (!this.hasRoomFor(bytes)) throw busy();
    this.resize(this.bytes + bytes);
  }

  resize(bytes: number): void {
    this.budget.used += bytes - this.bytes;
    this.bytes = bytes;
  }
}

export function busy(): Refusal {
  return new Refusal('busy', 'Other requests fill ingest.in_flight. Nothing was stored: try again shortly.');
}
