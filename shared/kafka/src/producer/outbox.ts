import { setImmediate as endOfTurn } from 'node:timers/promises';
import { partitionKey } from '@viewgate/core';
import { describePartition } from '../cluster.ts';
import { brokerFault } from '../faults.ts';
import { type OutgoingBatch, produceRequest } from '../protocol/produce.ts';
import type { Link } from '../transport/link.ts';

/** Far below the broker's default socket.request.max.bytes. */
const MAX_REQUEST_BYTES = 8 * 2 ** 20;
const UNKNOWN_SERVER_ERROR = -1;

interface Waiting extends OutgoingBatch {
  resolve(baseOffset: number): void;
  reject(error: unknown): void;
}

/** Puts the batches of all partitions that one broker leads into shared requests, one request at a time. */
export class Outbox {
  readonly #waiting: Waiting[] = [];
  #sending = false;

  constructor(
    private readonly link: () => Link,
    private readonly replicationTimeoutMs: number,
  ) {}

  /** One attempt. Gives the offset of the batch's first record. */
  send(batch: OutgoingBatch): Promise<number> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ ...batch, resolve, reject });
      if (!this.#sending) void this.#drain();
    });
  }

  async #drain(): Promise<void> {
    this.#sending = true;
    while (this.#waiting.length > 0) {
      await endOfTurn();
      const batches = this.#take();
      try {
        const answers = await this.link().send(produceRequest(batches, this.replicationTimeoutMs));
        const byPartition = new Map(answers.map((answer) => [partitionKey(answer), answer]));
        for (const batch of batches) {
          const answer = byPartition.get(partitionKey(batch));
          if (answer?.errorCode === 0) batch.resolve(answer.baseOffset);
          else batch.reject(brokerFault(answer?.errorCode ?? UNKNOWN_SERVER_ERROR, describePartition(batch)));
        }
      } catch (error) {
        for (const batch of batches) batch.reject(error);
      }
    }
    this.#sending = false;
  }

  #take(): Waiting[] {
    let bytes = 0;
    const over = this.#waiting.findIndex((batch, index) => {
      bytes += batch.bytes.length;
      return index > 0 && bytes > MAX_REQUEST_BYTES;
    });
    return this.#waiting.splice(0, over < 0 ? this.#waiting.length : over);
  }
}
