import type { TopicPartition } from '@viewgate/core';
import { brokerFault, hasCode, kafkaFault } from './faults.ts';
import type { Settings } from './options.ts';
import { type Metadata, metadataRequest, type TopicMetadata } from './protocol/metadata.ts';
import { type Address, createDial, type Dial } from './transport/kafkajs.ts';
import { formatAddress, type Link } from './transport/link.ts';
import { Links } from './transport/links.ts';

const UNKNOWN_TOPIC_OR_PARTITION = 3;
const LEADER_NOT_AVAILABLE = 5;
/** Many partitions fail at once when a broker goes, and one look serves them all. */
const MIN_METADATA_AGE_MS = 100;

/** Where a topic's partitions were led when last asked. */
export class Leaders {
  constructor(
    private readonly topic: TopicMetadata,
    private readonly brokers: Metadata['brokers'],
  ) {}

  of(partition: number): Address {
    const { errorCode, leaders, name } = this.topic;
    const address = this.brokers.get(leaders.get(partition) ?? -1);
    if (address) return address;
    const cause = errorCode || (leaders.has(partition) ? LEADER_NOT_AVAILABLE : UNKNOWN_TOPIC_OR_PARTITION);
    throw brokerFault(cause, describePartition({ topic: name, partition }));
  }
}

export function describePartition({ topic, partition }: TopicPartition): string {
  return `topic ${topic}, partition ${partition}`;
}

/** Finds brokers, leaders and coordinators for a whole client. Each method makes one attempt. */
export class Cluster {
  /** For short requests only, since everybody shares them. */
  readonly links: Links;
  readonly #dial: Dial;
  readonly #seeds: readonly Address[];
  readonly #leaders = new Map<string, { askedAt: number; doubted: boolean; answer: Promise<Leaders> }>();
  #known: readonly Address[] = [];
  #preferred: Address | undefined;

  constructor(readonly settings: Settings) {
    if (settings.brokers.length === 0) throw kafkaFault('kafka-address', 'No Kafka broker is given');
    this.#seeds = settings.brokers.map(parseAddress);
    this.#dial = createDial(settings);
    this.links = this.newLinks();
  }

  /** For a request that tells the broker when to give up, so that it does well before we do. */
  get brokerTimeoutMs(): number {
    return Math.ceil(this.settings.requestTimeoutMs / 2);
  }

  newLinks(): Links {
    return new Links(this.#dial, this.settings);
  }

  /** Asks the broker that answered last, and then the others in turn. */
  async askAny<T>(ask: (link: Link) => Promise<T>): Promise<T> {
    const candidates = [...(this.#preferred ? [this.#preferred] : []), ...this.#seeds, ...this.#known];
    let failure: unknown;
    for (const address of new Map(candidates.map((each) => [formatAddress(each), each])).values()) {
      try {
        const answer = await ask(this.links.to(address));
        this.#preferred = address;
        return answer;
      } catch (error) {
        if (!hasCode(error, 'kafka-unreachable', 'kafka-timeout')) throw error;
        failure ??= error;
      }
    }
    throw failure;
  }

  async metadata(topics: readonly string[] | 'all'): Promise<Metadata> {
    const metadata = await this.askAny((link) => link.send(metadataRequest(topics)));
    this.#known = [...metadata.brokers.values()];
    return metadata;
  }

  /** Remembered until somebody doubts it. */
  leaders(topic: string): Promise<Leaders> {
    const known = this.#leaders.get(topic);
    if (known && !(known.doubted && performance.now() - known.askedAt > MIN_METADATA_AGE_MS)) return known.answer;
    const answer = this.metadata([topic]).then(({ topics: [found], brokers }) => {
      if (!found) throw brokerFault(UNKNOWN_TOPIC_OR_PARTITION, `topic ${topic}`);
      return new Leaders(found, brokers);
    });
    answer.catch(() => this.doubt(topic));
    this.#leaders.set(topic, { askedAt: performance.now(), doubted: false, answer });
    return answer;
  }

  doubt(topic: string): void {
    const known = this.#leaders.get(topic);
    if (known) known.doubted = true;
  }

  async coordinator(groupId: string): Promise<Address> {
    const { coordinator } = await this.askAny((link) =>
      link.call(`group ${groupId}`, (broker) => broker.findGroupCoordinator({ groupId, coordinatorType: 0 })),
    );
    return coordinator;
  }
}

function parseAddress(text: string): Address {
  const [, bracketed, plain, port] = /^(?:\[([^\]]+)\]|([^:/@\s]+)):(\d+)$/.exec(text.trim()) ?? [];
  const host = bracketed ?? plain;
  if (!host || Number(port) < 1 || Number(port) > 65_535) {
    // What stands before an @ may be a password.
    throw kafkaFault('kafka-address', `${JSON.stringify(text.replace(/.*@/s, '…@'))} is not a broker's address`);
  }
  return { host, port: Number(port) };
}
