import { hasCode } from '../faults.ts';
import { type ProducerIdentity, stampBatch } from '../records/writer.ts';

export interface PartitionRoute {
  /** An identity other than `spent`. */
  identity(spent: ProducerIdentity | undefined): Promise<ProducerIdentity>;
  /** One attempt. Gives the offset of the batch's first record. */
  send(batch: Buffer): Promise<number>;
  retry<T>(attempt: () => Promise<T>): Promise<T>;
}

export type Delivery =
  | { readonly kind: 'written'; readonly baseOffset: number }
  /** For what the batch holds, and certainly not written. */
  | { readonly kind: 'refused'; readonly error: unknown }
  /** Perhaps written. */
  | { readonly kind: 'failed'; readonly error: unknown };

const SEQUENCE_MODULUS = 2 ** 31;

/** Numbers one partition's batches, one at a time, so that the broker drops a repeat. */
export class Sequencer {
  #identity: ProducerIdentity | undefined;
  #spent = true;
  #sequence = 0;

  constructor(private readonly route: PartitionRoute) {}

  async deliver(batch: Buffer, count: number): Promise<Delivery> {
    let stamped = false;
    let inDoubt = false;
    try {
      const baseOffset = await this.route.retry(async () => {
        if (this.#spent || !this.#identity) {
          this.#identity = await this.route.identity(this.#identity);
          this.#spent = false;
          this.#sequence = 0;
          stamped = false;
        }
        if (!stamped) stampBatch(batch, this.#identity, this.#sequence);
        stamped = true;
        try {
          return await this.route.send(batch);
        } catch (error) {
          if (hasCode(error, 'producer-reset')) this.#spent = true;
          else inDoubt ||= !hasCode(error, 'message-too-large', 'message-refused');
          throw error;
        }
      });
      this.#sequence = (this.#sequence + count) % SEQUENCE_MODULUS;
      return { kind: 'written', baseOffset };
    } catch (error) {
      // Other records under a sequence that the broker may have seen would be dropped as a repeat.
      this.#spent ||= inDoubt;
      return { kind: !inDoubt && hasCode(error, 'message-too-large', 'message-refused') ? 'refused' : 'failed', error };
    }
  }
}
