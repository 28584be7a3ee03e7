import type { Decoder } from '@viewgate/columns';
import { Fault, type Logger, type Position, pause } from '@viewgate/core';
import { Health, type StreamContext } from '@viewgate/gateway';
import type { Producer } from '@viewgate/kafka';
import { Access } from './access.ts';
import { CommitWatch } from './commit-watch.ts';
import { Fresh } from './fresh.ts';
import { type Inspection, Inspector } from './inspector.ts';
import { type Posted, RecordMaker } from './records.ts';
import { Refusal, type RejectedEvent } from './refusal.ts';
import { Sender } from './sender.ts';
import { Tally } from './tally.ts';
import { readTopicFacts, refusalByTopic, type TopicFacts } from './topic.ts';

/** Past the first age, requests have the tables read again behind them; past the second, they wait for that. */
const LAYOUT_AGE_MS = { stale: 1_000, doubtful: 10_000 };
const LAYOUT_TIMEOUT_MS = 10_000;
const PROBE_MS = { healthy: 5_000, troubled: 500 };

export interface Stored {
  readonly accepted: number;
  readonly rejected: readonly RejectedEvent[];
  /** An offset past the request's last record, in each partition that it went to. */
  readonly ends: readonly Position[];
}

/** One stream's way in: it checks a request's events, and hands them to Kafka. */
export class Entrance {
  readonly access: Access;
  readonly commits: CommitWatch;
  readonly tally: Tally;
  readonly health: Health;
  private readonly records: RecordMaker;
  private readonly inspector: Inspector;
  private readonly sender: Sender;
  private readonly decoder: Fresh<Decoder>;
  private readonly facts: Fresh<TopicFacts>;
  private isStopping = false;

  constructor(
    { config, stream, kafka, pipeline: consumers, report }: StreamContext,
    topic: string,
    producer: Producer,
    private readonly closing: AbortSignal,
    log: Logger,
  ) {
    this.access = new Access(stream.ingest);
    this.records = new RecordMaker(stream);
    this.commits = new CommitWatch(() => kafka.committedOffsets(stream.group));
    this.tally = new Tally(report);
    this.inspector = new Inspector(stream, topic, this.records, config.ingest.events);
    this.sender = new Sender(producer, topic);
    this.health = new Health((event) => {
      if (event.event === 'held') log.warn({ stream: stream.name, hold: event.hold }, 'ingest cannot take events');
      else log.info({ stream: stream.name }, 'ingest takes events again');
    });
    // Apart from the consumer's, whose builders hold whole blocks.
    const pipeline = consumers.like({ ...stream, dedupe: undefined });
    const onRead = (): void => this.updateHealth();
    this.decoder = new Fresh(async () => {
      const reading = new AbortController();
      const abort = (): void => reading.abort();
      const timer = setTimeout(abort, LAYOUT_TIMEOUT_MS);
      closing.addEventListener('abort', abort);
      try {
        return await pipeline.readDecoder(reading.signal);
      } finally {
        clearTimeout(timer);
        closing.removeEventListener('abort', abort);
      }
    }, onRead);
    this.facts = new Fresh(() => readTopicFacts(kafka, topic), onRead);
  }

  /** Keeps readiness true to Kafka's state. An idle stream whose tables are known leaves ClickHouse alone. */
  async probe(): Promise<void> {
    while (!this.closing.aborted) {
      const now = performance.now();
      await Promise.all([this.facts.refresh(now), this.decoder.value ?? this.decoder.refresh(now)]);
      await pause(this.health.hold ? PROBE_MS.troubled : PROBE_MS.healthy, this.closing);
    }
  }

  /** From now on the stream is not ready. */
  stop(): void {
    this.isStopping = true;
    this.health.isStarted = false;
  }

  /** Resolves once Kafka has every event, the rejected ones too: the consumer makes their letters. */
  async store(posted: Posted): Promise<Stored> {
    const arrived = performance.now();
    const { events, verdict } = await this.inspect(posted, arrived);
    const { accepted, rejected } = verdict;
    if (accepted === 0) throw new Refusal('no-valid-event', 'No event is valid, so nothing was stored.', rejected);

    let facts = this.facts.value;
    if (!facts || refusalByTopic(facts, events.messages)) {
      await this.facts.refresh(arrived);
      facts = required(this.facts);
      const refusal = refusalByTopic(facts, events.messages);
      if (refusal) throw refusal;
    }

    const sends: Promise<Position | Fault>[] = [];
    for (const [partition, messages] of this.records.deal(events, facts.partitions)) {
      sends.push(this.sender.send(partition, messages));
    }
    const ends: Position[] = [];
    let failure: Fault | undefined;
    // All of them, even after a failure, since the request's memory is in use until then.
    for (const sent of sends) {
      const outcome = await sent;
      if (outcome instanceof Fault) failure = outcome;
      else ends.push(outcome);
    }
    if (failure === undefined) {
      this.health.clear('deliver');
      return { accepted, rejected, ends };
    }
    this.health.raise('deliver', failure);
    throw new Refusal('unconfirmed', `Kafka did not acknowledge, and may hold some of the events: ${told(failure)}`);
  }

  private async inspect(posted: Posted, arrived: number): Promise<Inspection> {
    const { decoder: fresh } = this;
    if (!fresh.value) await fresh.refresh(arrived);
    else if (fresh.age > LAYOUT_AGE_MS.stale) {
      const isDoubtful = fresh.age > LAYOUT_AGE_MS.doubtful && !fresh.fault;
      const refreshing = fresh.refresh(arrived);
      if (isDoubtful) await refreshing;
    }
    const decoder = required(fresh);
    const inspection = await this.inspector.inspect(decoder, posted);
    const { verdict } = inspection;
    if (verdict.rejected.length === 0 || fresh.fault?.kind === 'passing') return inspection;
    // A refusal stores nothing, so it takes a look that began after the request. Otherwise the consumer has the last word.
    await fresh.refresh(verdict.accepted === 0 ? arrived : arrived - LAYOUT_AGE_MS.stale);
    return fresh.value === decoder ? inspection : this.inspector.inspect(required(fresh), posted);
  }

  private updateHealth(): void {
    if (this.isStopping) return;
    const { facts, decoder, health } = this;
    const fault = facts.fault ?? (decoder.value ? undefined : decoder.fault);
    if (fault) health.raise('set-up', fault);
    else health.clear('set-up');
    if (!facts.fault) health.clear('deliver');
    health.isStarted = facts.value !== undefined && decoder.value !== undefined;
  }
}

function required<T>({ value, fault }: Fresh<T>): T {
  if (value !== undefined) return value;
  throw new Refusal('unavailable', `The stream cannot take events yet, and nothing was stored: ${told(fault)}`);
}

/** Messages name servers and users, which are for the log and not for every client. */
function told(fault: Fault | undefined): string {
  return `${fault?.code ?? 'starting'}. /readyz and the log say more.`;
}
