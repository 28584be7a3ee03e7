import type { Address } from '../transport/kafkajs.ts';
import { type Reader, type Request, Writer } from './wire.ts';

export interface TopicMetadata {
  readonly errorCode: number;
  readonly name: string;
  readonly id: string;
  /** By partition; -1 where there is no leader. */
  readonly leaders: ReadonlyMap<number, number>;
}

export interface Metadata {
  readonly brokers: ReadonlyMap<number, Address>;
  readonly controller: number;
  readonly topics: readonly TopicMetadata[];
}

const NO_TOPIC_ID = Buffer.alloc(16);
const NO_TAGS = 0;

/** Version 12 has topic ids, and here an error stays with its own topic. It never creates one. */
export function metadataRequest(topics: readonly string[] | 'all'): Request<Metadata> {
  // kafkajs writes the older request header, which lacks the tagged fields.
  const body = new Writer().int8(NO_TAGS);
  if (topics === 'all') body.unsignedVarint(0);
  else {
    body.unsignedVarint(topics.length + 1);
    for (const topic of topics) body.raw(NO_TOPIC_ID).compactString(topic).int8(NO_TAGS);
  }
  // No auto-creation, and no authorized operations.
  body.int8(0).int8(0).int8(NO_TAGS);
  return { name: 'Metadata', apiKey: 3, apiVersion: 12, body: body.finish(), decode };
}

function decode(response: Reader): Metadata {
  response.skipTaggedFields().skip(4); // the header's; throttle time
  const brokers = response.compactArray((): [number, Address] => {
    const id = response.int32();
    const address = { host: response.compactString(), port: response.int32() };
    response.compactString(); // rack
    response.skipTaggedFields();
    return [id, address];
  });
  response.compactString(); // cluster id
  const controller = response.int32();
  return { brokers: new Map(brokers), controller, topics: response.compactArray(() => decodeTopic(response)) };
}

function decodeTopic(response: Reader): TopicMetadata {
  const errorCode = response.int16();
  const name = response.compactString();
  const id = response.raw(16).toString('base64url');
  response.skip(1); // is internal
  const leaders = response.compactArray((): [number, number] => {
    const partition = response.skip(2).int32();
    const leader = response.int32();
    response.skip(4); // leader epoch
    for (let list = 0; list < 3; list++) response.compactArray(() => response.int32()); // all, in sync, offline
    response.skipTaggedFields();
    return [partition, leader];
  });
  response.skip(4).skipTaggedFields(); // authorized operations
  return { errorCode, name, id, leaders: new Map(leaders) };
}
