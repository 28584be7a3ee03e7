import { type Reader, type Request, Writer } from './wire.ts';

export interface TopicSpec {
  readonly partitions?: number;
  readonly config?: Record<string, string>;
}

interface Verdict {
  readonly errorCode: number;
  readonly detail: string;
}

export const TOPIC_RESOURCE = 2;
const SET = 0;
const BROKER_CHOOSES = -1;

/** kafkajs's own drops the broker's reason for a refusal. */
export function createTopicRequest(topic: string, spec: TopicSpec, timeoutMs: number): Request<Verdict> {
  const { partitions = BROKER_CHOOSES, config = {} } = spec;
  const body = new Writer().int32(1).string(topic).int32(partitions).int16(BROKER_CHOOSES);
  body.int32(0); // no placement of replicas
  body.array(Object.entries(config), ([key, value]) => body.string(key).string(value));
  body.int32(timeoutMs).int8(0); // not a dry run
  const decode = (response: Reader): Verdict => {
    response.skip(8).string(); // throttle time, the count of one, the name
    return readVerdict(response);
  };
  return { name: 'CreateTopics', apiKey: 19, apiVersion: 4, body: body.finish(), decode };
}

/** kafkajs has only the older request, which resets every key that it leaves out. */
export function alterConfigsRequest(topic: string, config: Record<string, string>): Request<Verdict> {
  const body = new Writer().int32(1).int8(TOPIC_RESOURCE).string(topic);
  body.array(Object.entries(config), ([key, value]) => body.string(key).int8(SET).string(value));
  body.int8(0); // not a dry run
  const decode = (response: Reader): Verdict => readVerdict(response.skip(8)); // throttle time, the count of one
  return { name: 'IncrementalAlterConfigs', apiKey: 44, apiVersion: 0, body: body.finish(), decode };
}

function readVerdict(response: Reader): Verdict {
  return { errorCode: response.int16(), detail: response.string() };
}
