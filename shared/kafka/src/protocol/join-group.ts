import type { GroupOptions } from '../api.ts';
import { type Reader, type Request, Writer } from './wire.ts';

export interface Joined {
  readonly errorCode: number;
  readonly generationId: number;
  readonly leaderId: string;
  readonly memberId: string;
  /** Empty, but for the leader. */
  readonly members: readonly { readonly memberId: string; readonly metadata: Buffer }[];
}

/** The assignor's name. Other consumers lack it, so the broker keeps them and us out of each other's groups. */
export const ASSIGNOR = 'viewgate';

/** kafkajs's own takes no instance id, and hides the member id that leaving during a first join needs. */
export function joinGroupRequest(group: GroupOptions, memberId: string, metadata: Buffer): Request<Joined> {
  const body = new Writer().string(group.groupId).int32(group.sessionTimeoutMs).int32(group.rebalanceTimeoutMs);
  body.string(memberId).string(group.instanceId ?? null);
  body.string('consumer').int32(1).string(ASSIGNOR).bytes(metadata);
  return { name: 'JoinGroup', apiKey: 11, apiVersion: 5, body: body.finish(), decode };
}

function decode(response: Reader): Joined {
  const errorCode = response.skip(4).int16(); // after the throttle time
  const generationId = response.int32();
  response.string(); // assignor
  const leaderId = response.string();
  const memberId = response.string();
  const members = response.array(() => {
    const id = response.string();
    response.string(); // instance id
    return { memberId: id, metadata: response.bytes() };
  });
  return { errorCode, generationId, leaderId, memberId, members };
}
