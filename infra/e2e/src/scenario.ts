import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { loadConfig, type Message, type StreamEvent } from '@viewgate/core';
import { type ReplayOptions, type ReplaySummary, replay } from '@viewgate/delivery';
import { Connections, Gateway, type Health, planPreparation, type StreamContext } from '@viewgate/gateway';
import { createKafkaClient } from '@viewgate/kafka';
import type { LetterJson } from '@viewgate/letters';
import { createDatabase, type Database } from '@viewgate/stack';
import { stackAddresses, uniqueName } from '@viewgate/stack/testing';
import { execa, type ResultPromise } from 'execa';
import { pino } from 'pino';
import type { TestContext } from 'vitest';
import { stringify } from 'yaml';

type Yaml = Record<string, unknown>;

export interface ScenarioOptions {
  /** Run in a database of the scenario's own, whose name `$db` stands for, here and in the config. */
  readonly sql?: string;
  /** Added to the stream `main`, which reads the scenario's topic into `src`. */
  readonly stream?: Yaml;
  /** Added at the top of the config. */
  readonly config?: Yaml;
  readonly partitions?: number;
  readonly clickhouse?: string;
  readonly isPrepared?: boolean;
}

/** A gateway in the test's own process. */
export interface Member {
  readonly health: Health;
  readonly connections: Connections;
  stop(): Promise<void>;
}

const CLI = fileURLToPath(new URL('../../../dist/viewgate.js', import.meta.url));
const CRASH_AT = fileURLToPath(new URL('../dist/crash-at.js', import.meta.url));
const log = pino({ level: process.env.VIEWGATE_TEST_LOG ?? 'silent' });

/** A topic, a database and a config for one test, with the ways to drive viewgate on them. All is removed afterwards. */
export class Scenario {
  readonly topic = uniqueName();
  readonly kafka = createKafkaClient({ brokers: stackAddresses().brokers });
  /** From every gateway and replay that ran in this process. */
  readonly events: StreamEvent[] = [];
  private readonly producer = this.kafka.producer();
  private readonly cleanUps: (() => Promise<unknown>)[] = [];

  private constructor(
    readonly db: Database,
    readonly directory: string,
    private readonly options: ScenarioOptions,
  ) {}

  static async create(test: Pick<TestContext, 'onTestFinished'>, options: ScenarioOptions = {}): Promise<Scenario> {
    const db = await createDatabase(options.clickhouse ?? stackAddresses().clickhouse, uniqueName());
    const scenario = new Scenario(db, await mkdtemp(join(tmpdir(), 'viewgate-')), options);
    test.onTestFinished(() => scenario.dispose());
    await Promise.all([
      scenario.sql(options.sql ?? ''),
      scenario.kafka.createTopic(scenario.topic, { partitions: options.partitions ?? 1 }),
      scenario.configure(),
    ]);
    if (options.isPrepared ?? true) await scenario.prepare();
    return scenario;
  }

  get configFile(): string {
    return join(this.directory, 'viewgate.yaml');
  }

  /** Writes the config again, with these keys in place of the first ones. */
  configure(stream: Yaml = {}, top: Yaml = {}): Promise<void> {
    const { brokers, registry } = stackAddresses();
    const main = { topic: this.topic, table: 'src', block: { max_wait: '50ms' }, ...this.options.stream, ...stream };
    const config = {
      kafka: { brokers, group: this.topic, session_timeout: '6s' },
      clickhouse: { url: this.db.url, database: this.db.name },
      schema_registry: { url: registry },
      http: { port: 0 },
      streams: { main },
      ...this.options.config,
      ...top,
    };
    return writeFile(this.configFile, stringify(config).replaceAll('$db', this.db.name));
  }

  sql(script: string): Promise<string> {
    return this.db.sql(script.replaceAll('$db', this.db.name));
  }

  /** One column of a query, such as every id in a table. */
  async column<Value = number>(query: string): Promise<Value[]> {
    return (await this.db.rows<Record<string, Value>>(query)).map((row) => Object.values(row)[0] as Value);
  }

  ids(table: string): Promise<number[]> {
    return this.column(`SELECT id FROM ${table} ORDER BY id`);
  }

  /** Objects go as JSON; text and bytes as they are. They are dealt over the partitions in turn. */
  send(values: readonly unknown[], topic: string = this.topic): Promise<void> {
    const bytes = (value: unknown): Buffer | null =>
      value === null || Buffer.isBuffer(value)
        ? value
        : Buffer.from(typeof value === 'string' ? value : JSON.stringify(value));
    return this.sendMessages(
      values.map((value) => ({ value: bytes(value) })),
      topic,
    );
  }

  async sendMessages(messages: readonly Partial<Message>[], topic: string = this.topic): Promise<void> {
    const partitions = (await this.kafka.describeTopic(topic))?.partitions ?? 1;
    const whole = messages.map((message) => ({
      key: null,
      value: null,
      headers: [],
      timestamp: Date.now(),
      ...message,
    }));
    const shares = Array.from({ length: partitions }, (_, partition) =>
      whole.filter((_, at) => at % partitions === partition),
    );
    await Promise.all(
      shares.map((share, partition) => share.length > 0 && this.producer.send({ topic, partition }, share)),
    );
  }

  async connect(): Promise<Connections> {
    const connections = new Connections(await loadConfig(this.configFile), log);
    connections.listen((_, event) => this.events.push(event));
    this.cleanUps.push(() => connections.close());
    return connections;
  }

  /** Runs something that takes the stream, as a command does. */
  async withStream<T>(work: (context: StreamContext, connections: Connections) => Promise<T>): Promise<T> {
    const connections = await this.connect();
    return work(connections.streams[0] as StreamContext, connections).finally(() => connections.close());
  }

  prepare(): Promise<void> {
    return this.withStream(async (_, { streams }) => {
      for (const change of (await planPreparation(streams)).changes) await change.apply();
    });
  }

  /** False if the stream is held. */
  catchUp(): Promise<boolean> {
    const stopper = new AbortController();
    this.cleanUps.push(async () => stopper.abort());
    return this.withStream((_, connections) =>
      new Gateway(connections).run({ stopping: stopper.signal, untilCaughtUp: true }),
    );
  }

  async start(): Promise<Member> {
    const connections = await this.connect();
    const gateway = new Gateway(connections);
    const stopper = new AbortController();
    const running = gateway.run({ stopping: stopper.signal });
    const stop = async (): Promise<void> => {
      stopper.abort();
      await running;
    };
    this.cleanUps.push(stop);
    return { health: gateway.health.get('main') as Health, connections, stop };
  }

  replay(options: Partial<ReplayOptions> = {}): Promise<ReplaySummary> {
    return this.withStream((context) => replay(context, { filter: {}, ...options }));
  }

  letters(): Promise<LetterJson[]> {
    return this.withStream(async ({ store }) => {
      const letters: LetterJson[][] = [];
      for await (const page of store.open()) letters.push(page);
      return letters.flat();
    });
  }

  eventsOf<Name extends StreamEvent['event']>(name: Name): (StreamEvent & { event: Name })[] {
    return this.events.filter((event): event is StreamEvent & { event: Name } => event.event === name);
  }

  /** The built command, as a user runs it. It never rejects: look at `exitCode`. */
  cli(...args: string[]): ResultPromise<{ reject: false }> {
    return this.spawn([CLI, ...args, '-c', this.configFile]);
  }

  /** Runs the job in a process that kills itself at the step, such as `insert-sent#2`. Gives the steps that it passed. */
  async crashAt(job: 'run' | 'replay', step: string): Promise<string[]> {
    const { stdout, stderr, signal } = await this.spawn([CRASH_AT, this.configFile, job, step, 'SIGKILL']);
    if (step !== 'never' && signal !== 'SIGKILL')
      throw new Error(`It never reached ${step}, only:\n${stdout}\n${stderr}`);
    return stdout.split('\n');
  }

  /** Runs a gateway until it has caught up, in a process that freezes at the step and waits for SIGCONT. */
  freezeAt(step: string): ResultPromise<{ reject: false }> {
    return this.spawn([CRASH_AT, this.configFile, 'run', step, 'SIGSTOP']);
  }

  private spawn(args: string[]): ResultPromise<{ reject: false }> {
    const child = execa(process.execPath, args, { reject: false });
    this.cleanUps.push(async () => child.kill('SIGKILL'));
    return child;
  }

  private async dispose(): Promise<void> {
    for (const cleanUp of this.cleanUps.toReversed()) await cleanUp();
    await Promise.all([this.kafka.close(), this.db.drop(), rm(this.directory, { recursive: true })]);
  }
}
