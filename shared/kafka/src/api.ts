import type { Message, Position, RecordBatch, TopicPartition } from '@viewgate/core';

export interface TopicInfo {
  readonly name: string;
  /** Changes when the topic is deleted and made again. */
  readonly id: string;
  readonly partitions: number;
}

export interface CommittedOffset extends Position {
  readonly metadata: string;
}

export type FetchedPartition = TopicPartition &
  (
    | {
        readonly kind: 'records';
        /** Committed data only. */
        readonly batches: readonly RecordBatch[];
        /** Past aborted batches, markers and compacted gaps too. */
        readonly nextOffset: number;
        /** The last stable offset. */
        readonly endOffset: number;
      }
    | { readonly kind: 'out-of-range' }
  );

export interface FetchOptions {
  readonly maxWaitMs: number;
  /** For the whole call. A single larger batch still comes whole. */
  readonly maxBytes: number;
  readonly maxDecompressedBytes?: number;
  /** Small batches that can be read may then come as one, whose `stored` bytes are not a broker's. */
  readonly joinsSmallBatches?: boolean;
}

/** Has connections of its own, so that its long polls delay nothing else. */
export interface Fetcher {
  /**
   * Asks every leader, and returns as soon as one has something. A partition that is left out had nothing yet, or its
   * leader is moving: ask again. Partitions take turns at the front, so none starves.
   */
  fetch(from: readonly Position[], options: FetchOptions): Promise<FetchedPartition[]>;
  close(): Promise<void>;
}

export interface Outgoing extends Message {
  /** If given, only this part of `value` is sent. Many messages can then share a buffer, and need no slice each. */
  readonly valuePart?: { readonly start: number; readonly end: number };
}

/** Idempotent, with acks=all. Concurrent calls share batches, and each partition keeps the order of the calls. */
export interface Producer {
  /** Resolves, with the offset after the last message, once all are acknowledged. */
  send(to: TopicPartition, messages: readonly Outgoing[]): Promise<number>;
  close(): Promise<void>;
}

export interface Subscription {
  readonly memberId: string;
  readonly userData: Buffer;
  readonly topics: readonly string[];
}

export interface GroupOptions {
  readonly groupId: string;
  readonly sessionTimeoutMs: number;
  /** How long the others wait for this member to finish its work and join again. */
  readonly rebalanceTimeoutMs: number;
  /** A member learns of a rebalance this late at most, and the others wait for it. It is held to a tenth of the session. */
  readonly heartbeatMs?: number;
  /**
   * Static membership: `leave` then keeps the member's partitions for it until its session times out, and a process
   * that joins with the same id takes its place at once.
   */
  readonly instanceId?: string;
  /** Runs on the leader only. */
  assign(members: readonly Subscription[]): Promise<Map<string, TopicPartition[]>>;
}

/** One member's term in a group. Heartbeats run on a timer from the join until the next one, even once it has ended. */
export interface Generation {
  readonly memberId: string;
  readonly generationId: number;
  /** A static member has come back into its predecessor's generation and assignment. The predecessor is fenced. */
  readonly isInherited: boolean;
  readonly assigned: readonly TopicPartition[];
  /** Aborts when the member should join again: a rebalance has begun, or it has been dropped. */
  readonly ending: AbortSignal;
  /** Proves by a fresh heartbeat that no later generation exists, or throws the passing fault `fenced`. */
  confirm(): Promise<void>;
  /**
   * Atomic up to `mostInOneCommit` partitions. After any failure the outcome is unknown, and the generation is over:
   * join again and read the offsets.
   */
  commit(offsets: readonly CommittedOffset[]): Promise<void>;
}

export interface GroupMember {
  /** Starts a new generation for the whole group, unless it inherits one. */
  join(topics: readonly string[], userData?: Buffer, signal?: AbortSignal): Promise<Generation>;
  /** Leaves the group and closes the member's connections. */
  leave(): Promise<void>;
}

/** Connects lazily. Every method retries briefly, then throws a `Fault`. */
export interface KafkaClient {
  listTopics(): Promise<string[]>;
  describeTopic(name: string): Promise<TopicInfo | undefined>;
  /** Does nothing if the topic exists, and returns once it can be used. The broker chooses the replication factor. */
  createTopic(name: string, options?: { partitions?: number; config?: Record<string, string> }): Promise<void>;
  topicConfig(name: string): Promise<Map<string, string>>;
  /** Changes only the keys given. */
  alterTopicConfig(name: string, config: Record<string, string>): Promise<void>;
  /** `latest` is the last stable offset. A time gives the first record at or after it, or else `latest`. */
  listOffsets(partitions: readonly TopicPartition[], at: 'earliest' | 'latest' | number): Promise<Position[]>;
  /** Every offset that the group has, in any topic. */
  committedOffsets(groupId: string): Promise<CommittedOffset[]>;
  groupMembers(groupId: string): Promise<(Subscription & { readonly assigned: readonly TopicPartition[] })[]>;
  fetcher(): Fetcher;
  producer(): Producer;
  groupMember(options: GroupOptions): GroupMember;
  /** Also closes whatever this client handed out. */
  close(): Promise<void>;
}
