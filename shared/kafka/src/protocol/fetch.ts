import type { Position, TopicPartition } from '@viewgate/core';
import type { AbortedTransaction } from '../records/record-set.ts';
import { type Reader, type Request, Writer } from './wire.ts';

export interface PartitionData extends TopicPartition {
  readonly errorCode: number;
  readonly lastStableOffset: number;
  readonly aborted: readonly AbortedTransaction[];
  readonly records: Buffer;
}

export interface FetchResponse {
  readonly errorCode: number;
  readonly partitions: readonly PartitionData[];
}

export const READ_COMMITTED = 1;
const NONE = -1;

/** The broker fills `maxBytes` in the order given. One partition may take it all, which cuts the fewest batches. */
export function fetchRequest(from: readonly Position[], maxWaitMs: number, maxBytes: number): Request<FetchResponse> {
  const body = new Writer().int32(NONE).int32(maxWaitMs).int32(1).int32(maxBytes).int8(READ_COMMITTED);
  body.int32(0).int32(NONE); // no fetch session
  body.array(runsByTopic(from), ([topic, positions]) => {
    body.string(topic).array(positions, ({ partition, offset }) => {
      body.int32(partition).int32(NONE).int64(offset).int64(NONE).int32(maxBytes);
    });
  });
  body.int32(0).string(''); // no forgotten topics, no rack
  return { name: 'Fetch', apiKey: 1, apiVersion: 11, body: body.finish(), decode };
}

/** A topic may appear many times. Gathering its partitions would let the busy ones jump the queue behind an idle one. */
function runsByTopic(from: readonly Position[]): [topic: string, positions: Position[]][] {
  const runs: [string, Position[]][] = [];
  for (const position of from) {
    const last = runs.at(-1);
    if (last?.[0] === position.topic) last[1].push(position);
    else runs.push([position.topic, [position]]);
  }
  return runs;
}

function decode(response: Reader): FetchResponse {
  const errorCode = response.skip(4).int16(); // after the throttle time
  const topics = response.skip(4).array(() => {
    const topic = response.string();
    return response.array(() => ({
      topic,
      partition: response.int32(),
      errorCode: response.int16(),
      lastStableOffset: response.skip(8).int64(), // after the high watermark
      aborted: response.skip(8).array(() => ({ producerId: response.bigInt64(), firstOffset: response.int64() })),
      records: response.skip(4).bytes(), // after the preferred replica
    }));
  });
  return { errorCode, partitions: topics.flat() };
}
