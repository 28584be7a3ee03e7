import { type ClickHouse, Cluster } from '@viewgate/clickhouse';
import { type Config, type Logger, logEvent, type Report, type StreamConfig, type StreamEvent } from '@viewgate/core';
import { createPipeline, type Pipeline } from '@viewgate/delivery';
import { createKafkaClient, type KafkaClient } from '@viewgate/kafka';
import { DeadLetterTopic, LetterStore, Notes } from '@viewgate/letters';
import { withExclusiveStream } from './control/exclusive.ts';
import { recoverOpenBlocks, takePlaces } from './lane.ts';
import type { Term } from './term.ts';

/** One stream with all that it talks to. */
export interface StreamContext {
  readonly config: Config;
  readonly stream: StreamConfig;
  readonly kafka: KafkaClient;
  readonly cluster: Cluster;
  /** The first shard's replica that is in use now, so not one to keep. */
  readonly clickhouse: ClickHouse;
  readonly pipeline: Pipeline;
  readonly store: LetterStore;
  readonly notes: Notes;
  readonly report: Report;
  /** Runs `work` while no member has a block open or can seal one. */
  exclusively<T>(work: (term: Term) => Promise<T>): Promise<T>;
}

export type Listener = (stream: string, event: StreamEvent) => void;

/** The clients of one process. Nothing connects before it is used. */
export class Connections {
  readonly kafka: KafkaClient;
  readonly cluster: Cluster;
  readonly streams: readonly StreamContext[];
  private readonly listeners = new Set<Listener>();

  constructor(
    readonly config: Config,
    readonly log: Logger,
  ) {
    const kafka = createKafkaClient({ ...config.kafka, clientId: 'viewgate', log });
    const cluster = new Cluster(config.clickhouse);
    this.kafka = kafka;
    this.cluster = cluster;
    this.streams = config.streams.map((stream) => {
      const streamLog = log.child({ stream: stream.name });
      const report: Report = (event) => {
        logEvent(streamLog, event);
        for (const listener of this.listeners) listener(stream.name, event);
      };
      const topic = new DeadLetterTopic(kafka, stream.dead_letter_topic);
      const pipeline = createPipeline(config, stream, cluster, report);
      const context: StreamContext = {
        exclusively: (work) =>
          withExclusiveStream(context, async (term) => {
            await takePlaces(term);
            await recoverOpenBlocks(term);
            return work(term);
          }),
        config,
        stream,
        kafka,
        cluster,
        get clickhouse() {
          return pipeline.clickhouse;
        },
        pipeline,
        store: new LetterStore(topic),
        notes: new Notes(topic),
        report,
      };
      return context;
    });
  }

  get clickhouse(): ClickHouse {
    return this.cluster.shards[0].current;
  }

  /** The listener runs at the very step that the event names. Returns a function that removes it. */
  listen(listener: Listener): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  async close(): Promise<void> {
    await Promise.all([this.kafka.close(), this.cluster.close()]);
  }
}
