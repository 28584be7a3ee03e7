import { Fault, type Message, messageOf, type Position } from '@viewgate/core';
import type { Producer } from '@viewgate/kafka';

interface Group {
  readonly messages: Message[];
  readonly end: Promise<Position | Fault>;
}

/** Hands requests that were judged together to the producer together, so that the first does not get a batch alone. */
export class Sender {
  private readonly open = new Map<number, Group>();

  constructor(
    private readonly producer: Producer,
    private readonly topic: string,
  ) {}

  /** Resolves with a position past the messages once Kafka has acknowledged them, or else with the reason. */
  send(partition: number, messages: readonly Message[]): Promise<Position | Fault> {
    let group = this.open.get(partition);
    if (!group) {
      const gathered: Message[] = [];
      group = { messages: gathered, end: this.sendLater(partition, gathered) };
      this.open.set(partition, group);
    }
    for (const message of messages) group.messages.push(message);
    return group.end;
  }

  private async sendLater(partition: number, messages: readonly Message[]): Promise<Position | Fault> {
    // The next tick comes once every promise that is due has run.
    await new Promise((resolve) => process.nextTick(resolve));
    this.open.delete(partition);
    const { topic } = this;
    try {
      return { topic, partition, offset: await this.producer.send({ topic, partition }, messages) };
    } catch (error) {
      return error instanceof Fault ? error : new Fault('passing', 'produce-failed', messageOf(error));
    }
  }
}
