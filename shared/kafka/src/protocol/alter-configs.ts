import { type Reader, type Request, Writer } from './wire.ts';

export const TOPIC_RESOURCE = 2;
const SET = 0;

interface AlterResult {
  readonly errorCode: number;
  readonly detail: string;
}

/** kafkajs has only the older request, which resets every key that it leaves out. */
export function alterConfigsRequest(topic: string, config: Record<string, string>): Request<AlterResult> {
  const body = new Writer().int32(1).int8(TOPIC_RESOURCE).string(topic);
  body.array(Object.entries(config), ([key, value]) => body.string(key).int8(SET).string(value));
  body.int8(0); // not a dry run
  return { name: 'IncrementalAlterConfigs', apiKey: 44, apiVersion: 0, body: body.finish(), decode };
}

function decode(response: Reader): AlterResult {
  response.skip(8); // throttle time, the count of one
  return { errorCode: response.int16(), detail: response.string() };
}
