import type { DescribeConfigResponse, GroupDescriptions, ResourceConfigQuery } from 'kafkajs';

interface Topics<Partition> {
  readonly topic: string;
  readonly partitions: readonly Partition[];
}

interface Member {
  readonly groupId: string;
  readonly memberId: string;
}

/** The requests of kafkajs's Broker that we use. Its published types leave most of them out. */
export interface Broker {
  connect(): Promise<void>;
  describeConfigs(request: { resources: ResourceConfigQuery[] }): Promise<DescribeConfigResponse>;
  listOffsets(request: {
    isolationLevel: number;
    topics: Topics<{ partition: number; timestamp: number }>[];
  }): Promise<{ responses: Topics<{ partition: number; offset: string }>[] }>;
  initProducerId(request: {
    transactionalId: null;
    transactionTimeout: number;
  }): Promise<{ producerId: string; producerEpoch: number }>;
  findGroupCoordinator(request: {
    groupId: string;
    coordinatorType: 0;
  }): Promise<{ coordinator: { host: string; port: number } }>;
  describeGroups(request: { groupIds: string[] }): Promise<GroupDescriptions>;
  /** No topics means all. */
  offsetFetch(request: {
    groupId: string;
    topics: [];
  }): Promise<{ responses: Topics<{ partition: number; offset: string; metadata: string | null }>[] }>;
  offsetCommit(
    request: Member & {
      groupGenerationId: number;
      topics: Topics<{ partition: number; offset: string; metadata: string }>[];
    },
  ): Promise<unknown>;
  syncGroup(
    request: Member & { generationId: number; groupAssignment: { memberId: string; memberAssignment: Buffer }[] },
  ): Promise<{ memberAssignment: Buffer }>;
  heartbeat(request: Member & { groupGenerationId: number }): Promise<unknown>;
  leaveGroup(request: Member): Promise<unknown>;
}
