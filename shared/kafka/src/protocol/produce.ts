import type { TopicPartition } from '@viewgate/core';
import { byTopic, type Reader, type Request, Writer } from './wire.ts';

export interface OutgoingBatch extends TopicPartition {
  readonly bytes: Buffer;
}

export interface Acknowledgement extends TopicPartition {
  readonly errorCode: number;
  readonly baseOffset: number;
}

const ALL_REPLICAS = -1;

/** At most one batch for each partition. */
export function produceRequest(batches: readonly OutgoingBatch[], timeoutMs: number): Request<Acknowledgement[]> {
  const body = new Writer().string(null).int16(ALL_REPLICAS).int32(timeoutMs);
  body.array(byTopic(batches), ([topic, ofTopic]) => {
    body.string(topic).array(ofTopic, ({ partition, bytes }) => body.int32(partition).bytes(bytes));
  });
  return { name: 'Produce', apiKey: 0, apiVersion: 7, body: body.finish(), decode };
}

function decode(response: Reader): Acknowledgement[] {
  const topics = response.array(() => {
    const topic = response.string();
    return response.array(() => {
      const answer = { topic, partition: response.int32(), errorCode: response.int16(), baseOffset: response.int64() };
      response.skip(16); // append time, log start offset
      return answer;
    });
  });
  return topics.flat();
}
