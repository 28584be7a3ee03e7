import { PassThrough } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { runPython } from '@viewgate/stack';
import type { Dice } from './dice.ts';
import { inKafka, type Topic } from './pipeline.ts';

export const PEER = fileURLToPath(new URL('peer.py', import.meta.url));

const TICK_MS = 100;
const RECORDS_A_TICK = 40;
/** Rare enough that some blocks are clean, and some fail in one view only. */
const ONE_BAD_IN = 1_000;
const RECORDS_A_LEVEL = 1_500;

export interface Sent {
  readonly id: number;
  readonly topic: Topic;
  /** Clicks of one event are duplicates. */
  readonly event: number;
  readonly kind: 'plain' | 'audit' | 'noise';
  readonly flaw?: 'cut-off' | 'bad-value' | 'refused';
  /** The columns that hold a value on which a view throws, until it is mended. */
  readonly poisons: readonly string[];
}

export interface Acknowledged extends Sent {
  readonly partition: number;
  readonly offset: number;
}

/** Poison grows stronger with time, so that a view that was mended soon fails again. */
function levelOf(id: number): number {
  return Math.ceil(id / RECORDS_A_LEVEL);
}

export function textOf({ id, event, kind, flaw, poisons }: Sent): string {
  const amount = flaw === 'bad-value' ? 'plenty' : flaw === 'refused' ? -1 : id % 1000;
  const text = JSON.stringify({
    id,
    event,
    kind,
    amount,
    ...Object.fromEntries(poisons.map((name) => [name, levelOf(id)])),
  });
  return flaw === 'cut-off' ? text.slice(0, -2) : text;
}

/** A steady flow of records into both topics, from its making until `stop`. */
export class Traffic {
  private readonly sent: Sent[] = [];
  private readonly input = new PassThrough();
  private readonly receipts: Promise<string>;
  private readonly timer = setInterval(() => this.tick(), TICK_MS);

  constructor(
    brokers: readonly string[],
    private readonly campaign: string,
    private readonly dice: Dice,
  ) {
    this.receipts = runPython([PEER, brokers.join(), 'write'], { input: this.input });
    // `stop` reports it.
    this.receipts.catch(() => undefined);
  }

  get level(): number {
    return levelOf(this.lastId);
  }

  private get lastId(): number {
    return this.sent.length;
  }

  async stop(): Promise<Acknowledged[]> {
    clearInterval(this.timer);
    this.input.end();
    const lines = (await this.receipts).split('\n').filter(Boolean);
    if (lines.length !== this.lastId) throw new Error(`Kafka acknowledged ${lines.length} of ${this.lastId} records`);
    return lines.map((line) => {
      const [id = 0, partition = 0, offset = 0] = line.split(' ').map(Number);
      return { ...(this.sent[id - 1] as Sent), partition, offset };
    });
  }

  private tick(): void {
    const records = Array.from({ length: RECORDS_A_TICK }, (_, index) => this.invent(this.lastId + index + 1));
    this.sent.push(...records);
    this.input.write(
      records.map((record) => `${inKafka(this.campaign, record.topic)} ${record.id} ${textOf(record)}\n`).join(''),
    );
  }

  private invent(id: number): Sent {
    const { dice } = this;
    const topic = id % 3 === 0 ? 'clicks' : 'orders';
    // A repeat may be in the same block as its first, or many blocks later.
    const event = topic === 'clicks' && dice.oneIn(5) ? id - 3 * dice.between(0, dice.oneIn(2) ? 20 : id / 3 - 1) : id;
    const kind = topic === 'clicks' || !dice.oneIn(5) ? 'plain' : dice.oneIn(4) ? 'noise' : 'audit';
    const flaw =
      kind !== 'noise' && dice.oneIn(ONE_BAD_IN) ? dice.pick(['cut-off', 'bad-value', 'refused'] as const) : undefined;
    const poisons = dice.oneIn(ONE_BAD_IN / 4) ? ['a', 'b', 'c', 'd'].filter(() => dice.oneIn(3)) : [];
    return { id, topic, event: Math.max(event, 3), kind, flaw, poisons };
  }
}
