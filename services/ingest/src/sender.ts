import { Fault, messageOf, type Position } from '@viewgate/core';
import type { Outgoing, Producer } from '@viewgate/kafka';

interface Group {
  readonly messages: Outgoing[];
  readonly end: Promise<Position | Fault>;
  readonly settle: (end: Promise<Position | Fault>) => void;
}

/** A produce request costs both sides as much as several HTTP requests do. Past this many messages that no longer shows. */
const ENOUGH_MESSAGES = 256;
const LONGEST_LINGER_MS = 2;

/**
 * Lets small requests share a batch. They wait until they are half of all that clients have had open lately, so that one
 * half is with Kafka while the other is read. A request that comes alone does not wait.
 */
export class Sender {
  private open = new Map<number, Group>();
  private gathered = { requests: 0, messages: 0 };
  private unacknowledged = 0;
  private crowd = 0;
  private timer: NodeJS.Timeout | undefined;
  private isDue = false;

  constructor(
    private readonly producer: Producer,
    private readonly topic: string,
  ) {}

  /** Resolves with a position past the messages once Kafka has acknowledged them, or else with the reason. */
  send(partition: number, messages: readonly Outgoing[]): Promise<Position | Fault> {
    const group = this.open.get(partition) ?? this.openGroup(partition);
    for (const message of messages) group.messages.push(message);
    const { gathered } = this;
    gathered.messages += messages.length;
    this.crowd = Math.max(this.crowd, ++gathered.requests + this.unacknowledged);

    if (2 * gathered.requests < this.crowd && gathered.messages < ENOUGH_MESSAGES) {
      this.timer ??= setTimeout(() => {
        this.crowd = this.gathered.requests + this.unacknowledged;
        this.flush();
      }, LONGEST_LINGER_MS);
    } else if (!this.isDue) {
      this.isDue = true;
      // The next tick comes once every request that was judged with this one is here.
      process.nextTick(() => this.flush());
    }
    return group.end;
  }

  private openGroup(partition: number): Group {
    let settle: Group['settle'] = () => {};
    const end = new Promise<Position | Fault>((resolve) => {
      settle = resolve;
    });
    const group = { messages: [], end, settle };
    this.open.set(partition, group);
    return group;
  }

  private flush(): void {
    const { requests } = this.gathered;
    const ends = Array.from(this.open, ([partition, { messages, settle, end }]) => {
      settle(this.produce(partition, messages));
      return end;
    });
    // `clear` would chain V8's old tables to the new, and keep every request's body until a full collection.
    this.open = new Map();
    clearTimeout(this.timer);
    [this.timer, this.isDue, this.gathered] = [undefined, false, { requests: 0, messages: 0 }];
    this.unacknowledged += requests;
    void Promise.all(ends).then(() => {
      this.unacknowledged -= requests;
    });
  }

  private async produce(partition: number, messages: readonly Outgoing[]): Promise<Position | Fault> {
    const { topic } = this;
    try {
      return { topic, partition, offset: await this.producer.send({ topic, partition }, messages) };
    } catch (error) {
      return error instanceof Fault
        ? error
        : new Fault(
            'passing',
            'produce-failed',
            messageOf(error),
            'Send the request again. If this lasts, please report it with the log.',
          );
    }
  }
}
