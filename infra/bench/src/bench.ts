import { randomBytes } from 'node:crypto';
import { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { createKafkaClient } from '@viewgate/kafka';
import { createDatabase, type Database, runPython, type StackAddresses } from '@viewgate/stack';
import type { Measurement } from './measurement.ts';

/** Messages, the tables that they go into, and what those must hold afterwards. */
export interface Workload {
  /** Workloads of one name share a topic. */
  readonly name: string;
  readonly rows: number;
  readonly schema: string;
  readonly table: string;
  /** One message a line, each piece ending with a line. */
  messages(): AsyncIterable<Buffer>;
  /** The lines spell the messages in hexadecimal. */
  readonly hex?: boolean;
  /** Figures that sum up the tables, such as their counts. */
  actual(database: Database): Promise<Figures>;
  /** The same figures, worked out from the messages' source. */
  expected(): Promise<Figures>;
}

export type Figures = Record<string, string>;

const PARTITIONS = 8;
const PRODUCER = fileURLToPath(new URL('produce.py', import.meta.url));

/** What scenarios share: the stack, the topics already filled, and this round's baselines. */
export class Bench {
  readonly #topics = new Map<string, string>();
  readonly #baselines = new Map<string, Measurement>();

  constructor(
    readonly stack: StackAddresses,
    /** The size of a full workload. */
    readonly rows: number,
    readonly progress: (step: string) => void,
  ) {}

  newRound(): void {
    this.#baselines.clear();
  }

  /** Measures once a round, however many scenarios compare themselves with it. */
  async baseline(name: string, measure: () => Promise<Measurement>): Promise<Measurement> {
    const measurement = this.#baselines.get(name) ?? (await measure());
    this.#baselines.set(name, measurement);
    return measurement;
  }

  async topicOf(workload: Workload): Promise<string> {
    const topic = this.#topics.get(workload.name) ?? (await this.#fillTopic(workload));
    this.#topics.set(workload.name, topic);
    return topic;
  }

  /** Gives `work` empty tables and checks what it leaves. They are dropped, so that their merges slow nothing later. */
  async withTables<T>(workload: Workload, work: (database: Database) => Promise<T>): Promise<T> {
    const database = await createDatabase(this.stack.clickhouse, freshName('bench'));
    try {
      await database.sql(workload.schema);
      const result = await work(database);
      const actual = await workload.actual(database);
      for (const [name, expected] of Object.entries(await workload.expected())) check(name, actual[name], expected);
      return result;
    } finally {
      await database.drop();
    }
  }

  async #fillTopic(workload: Workload): Promise<string> {
    this.progress(`producing ${workload.name}`);
    const topic = freshName(workload.name);
    const kafka = createKafkaClient({ brokers: this.stack.brokers });
    await kafka.createTopic(topic, { partitions: PARTITIONS }).finally(() => kafka.close());
    const input = Readable.from(workload.messages(), { objectMode: false });
    await runPython([PRODUCER, this.stack.brokers.join(), topic, String(PARTITIONS), workload.hex ? 'hex' : 'text'], {
      input,
    });
    return topic;
  }
}

export function check<T>(name: string, actual: T, expected: T): void {
  if (actual !== expected) throw new Error(`Wrong result: ${name} is ${actual}, and should be ${expected}`);
}

export function freshName(prefix: string): string {
  return `${prefix}_${randomBytes(4).toString('hex')}`;
}
