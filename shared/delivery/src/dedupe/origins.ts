import { type Position, shortHash } from '@viewgate/core';

/** Where and when each of a parcel's records was written, by record number. */
export class Origins {
  private values = new Float64Array(3 * 1024);
  private count = 0;
  private topic = '';
  private topicBase = 0;

  add(record: Position & { readonly timestamp: number }): void {
    if (record.topic !== this.topic) {
      this.topic = record.topic;
      this.topicBase = Number.parseInt(shortHash([record.topic]), 16) * 2 ** 20;
    }
    const at = 3 * this.count++;
    if (at === this.values.length) {
      const grown = new Float64Array(2 * at);
      grown.set(this.values);
      this.values = grown;
    }
    this.values[at] = this.topicBase + record.partition;
    this.values[at + 1] = record.offset;
    this.values[at + 2] = record.timestamp;
  }

  /** The topic and the partition in one number. The ledger stores it. */
  sourceOf(record: number): number {
    return this.values[3 * record]!;
  }

  offsetOf(record: number): number {
    return this.values[3 * record + 1]!;
  }

  timeOf(record: number): number {
    return this.values[3 * record + 2]!;
  }
}
