import { randomBytes } from 'node:crypto';
import { createDatabase, type Database, type StackAddresses } from '@viewgate/stack';
import type { Measurement } from './measurement.ts';
import { filledTopic } from './topics.ts';
import type { Workload } from './workload.ts';

export interface BenchOptions {
  /** False leaves out the Kafka engine and the Native limit, and the targets that need them. */
  readonly peers?: boolean;
  /** For each viewgate process that is measured. */
  readonly nodeFlags?: readonly string[];
}

/** What scenarios share: the stack, the topics already filled, and this round's baselines. */
export class Bench {
  readonly #remembered = new Map<string, unknown>();
  readonly #baselines = new Map<string, Measurement>();

  constructor(
    readonly stack: StackAddresses,
    /** The size of a full workload. */
    readonly rows: number,
    readonly progress: (step: string) => void,
    readonly options: BenchOptions = {},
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

  /** A baseline that is not viewgate's, or nothing if peers are left out. */
  async peer(name: string, measure: () => Promise<Measurement>): Promise<Measurement | undefined> {
    return this.options.peers === false ? undefined : this.baseline(name, measure);
  }

  /** Works a value out once for all rounds. */
  async remember<T>(name: string, compute: () => Promise<T>): Promise<T> {
    if (!this.#remembered.has(name)) this.#remembered.set(name, await compute());
    return this.#remembered.get(name) as T;
  }

  topicOf(workload: Workload): Promise<string> {
    return this.remember(workload.name, () => filledTopic(this, workload));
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
}

export function check<T>(name: string, actual: T, expected: T): void {
  if (actual !== expected) throw new Error(`Wrong result: ${name} is ${actual}, and should be ${expected}`);
}

export function freshName(prefix: string): string {
  return `${prefix}_${randomBytes(4).toString('hex')}`;
}
