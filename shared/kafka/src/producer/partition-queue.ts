import type { TopicPartition } from '@viewgate/core';
import type { Outgoing } from '../api.ts';
import { describePartition } from '../cluster.ts';
import { hasCode, kafkaFault } from '../faults.ts';
import { AT } from '../records/layout.ts';
import { maxRecordSize, writeBatch, writeBatchAside } from '../records/writer.ts';
import type { Sequencer } from './sequencer.ts';

/** The topic's max.message.bytes. */
export type SizeLimit = (freshness: 'cached' | 'fresh') => Promise<number>;

const MAX_BATCH_BYTES = 1_000_000;

interface Call {
  readonly messages: readonly Outgoing[];
  /** An upper bound on its largest record. */
  readonly largest: number;
  /** How many of the messages are written. */
  written: number;
  /** Its messages are known to fit the topic's limit. */
  fits: boolean;
  /** It was in a batch that the broker refused, so it shares none until the culprit is known. */
  alone: boolean;
  resolve(nextOffset: number): void;
  reject(error: unknown): void;
}

/** One partition's calls, in order. Those that arrive while a batch is in flight share the next. */
export class PartitionQueue {
  #calls: Call[] = [];
  #draining = false;
  /** Shrinks if the broker finds a batch too large, as it may after compressing it in its own way. */
  #batchBytes = MAX_BATCH_BYTES;

  constructor(
    private readonly to: TopicPartition,
    private readonly sequencer: Sequencer,
    private readonly sizeLimit: SizeLimit,
  ) {}

  send(messages: readonly Outgoing[]): Promise<number> {
    return new Promise((resolve, reject) => {
      let largest = 0;
      for (const message of messages) {
        if (!(Math.abs(message.timestamp) <= Number.MAX_SAFE_INTEGER / 2)) {
          throw kafkaFault('message-refused', `${message.timestamp} is not a time that a Kafka record can have`);
        }
        largest = Math.max(largest, maxRecordSize(message));
      }
      this.#calls.push({ messages, largest, written: 0, fits: false, alone: false, resolve, reject });
      if (!this.#draining) void this.#drain();
    });
  }

  async #drain(): Promise<void> {
    this.#draining = true;
    while (this.#calls.length > 0) {
      try {
        await this.#sendNext();
      } catch (error) {
        // Failing the calls behind too keeps their order, and an outage from piling them up.
        for (const call of this.#calls.splice(0)) call.reject(error);
      }
    }
    this.#draining = false;
  }

  async #sendNext(): Promise<void> {
    const limit = await this.sizeLimit('cached');
    const head = this.#calls[0] as Call;
    if (!head.fits && head.largest + AT.records > limit) return this.#checkSize(head, await this.sizeLimit('fresh'));

    const { messages, shares, bytes } = this.#gather(limit);
    const delivery = await this.sequencer.deliver(await writeBatchAside(messages), messages.length);
    if (delivery.kind === 'failed') throw delivery.error;
    if (delivery.kind === 'written') return this.#acknowledge(shares, delivery.baseOffset);
    if (hasCode(delivery.error, 'message-too-large') && messages.length > 1) this.#batchBytes = bytes / 2;
    else if (shares.length === 1) this.#calls.shift()?.reject(delivery.error);
    else for (const call of this.#calls.slice(0, shares.length)) call.alone = true;
  }

  /** Before any of the call is written. The limit is on compressed bytes, so a larger message may still fit. */
  #checkSize(call: Call, limit: number): void {
    for (const [index, message] of call.messages.entries()) {
      const size = maxRecordSize(message) + AT.records > limit ? writeBatch([message]).length : 0;
      if (size <= limit) continue;
      const reason = `message ${index} takes ${size} bytes, and max.message.bytes is ${limit}`;
      this.#calls.shift()?.reject(kafkaFault('message-too-large', `Kafka ${describePartition(this.to)}: ${reason}`));
      return;
    }
    call.fits = true;
  }

  /** The next batch's messages, and how many of them each call at the front gave. */
  #gather(limit: number): { messages: Outgoing[]; shares: number[]; bytes: number } {
    const room = Math.min(limit, this.#batchBytes) - AT.records;
    const messages: Outgoing[] = [];
    const shares: number[] = [];
    let bytes = 0;
    for (const call of this.#calls) {
      if (shares.length > 0 && (call.alone || call.largest > room)) break;
      let index = call.written;
      for (; index < call.messages.length; index++) {
        const message = call.messages[index] as Outgoing;
        const size = maxRecordSize(message);
        if (bytes + size > room && messages.length > 0) break;
        messages.push(message);
        bytes += size;
      }
      if (index > call.written) shares.push(index - call.written);
      if (call.alone || index < call.messages.length) break;
    }
    return { messages, shares, bytes };
  }

  #acknowledge(shares: readonly number[], baseOffset: number): void {
    let offset = baseOffset;
    let finished = 0;
    for (const [index, share] of shares.entries()) {
      const call = this.#calls[index] as Call;
      offset += share;
      call.written += share;
      if (call.written < call.messages.length) break;
      call.resolve(offset);
      finished++;
    }
    this.#calls = this.#calls.slice(finished);
  }
}
