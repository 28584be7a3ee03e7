export type * from './api.ts';
export { createKafkaClient } from './client.ts';
export type { KafkaOptions } from './options.ts';
export { partitionForKey } from './producer/partitioner.ts';
export { type OffsetRange, readRange } from './read-range.ts';
export { batchFromStored } from './records/record-set.ts';
