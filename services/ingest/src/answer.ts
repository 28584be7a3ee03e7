import type { IncomingMessage } from 'node:http';
import type { IngestLimits } from '@viewgate/core';
import { receiveBody, textOf } from './body.ts';
import type { Lease } from './budget.ts';
import type { Entrance, Stored } from './entrance.ts';
import { EVENT_OVERHEAD } from './records.ts';
import { Refusal, type RejectedEvent } from './refusal.ts';

/** What a request takes beside its body: the socket, the headers and the objects around them. */
const REQUEST_OVERHEAD = 8 * 1024;
const STILL_ON_THE_WAY =
  'Kafka has the events, and they will reach ClickHouse, but had not when the wait ended. Do not send them again.';

export interface Answer {
  readonly status: number;
  readonly body: {
    readonly error?: Refusal['code'];
    readonly message?: string;
    readonly accepted: number;
    readonly rejected: readonly RejectedEvent[];
  };
}

/** One request's way, from its headers to its answer. Throws a `Refusal`. */
export async function answer(
  entrance: Entrance,
  request: IncomingMessage,
  wait: unknown,
  limits: IngestLimits,
  lease: Lease,
): Promise<Answer> {
  entrance.access.require(request.headers);
  const isWaiting = readWait(wait);
  lease.take(REQUEST_OVERHEAD);
  const { accepted, rejected, ends } = await storeBody(entrance, request, limits, lease);
  lease.resize(REQUEST_OVERHEAD + rejected.length * EVENT_OVERHEAD);
  if (!isWaiting || (await entrance.commits.waitFor(ends, limits.wait_timeout))) {
    return { status: 200, body: { accepted, rejected } };
  }
  // Not an error status, which would have clients retry and so double the events.
  return { status: 202, body: { accepted, rejected, message: STILL_ON_THE_WAY } };
}

export function answerOfRefusal({ status, code, message, rejected }: Refusal): Answer {
  return { status, body: { error: code, message, accepted: 0, rejected } };
}

/** A function of its own, so that the body is not kept through the wait for ClickHouse. */
async function storeBody(
  entrance: Entrance,
  request: IncomingMessage,
  limits: IngestLimits,
  lease: Lease,
): Promise<Stored> {
  const body = textOf(await receiveBody(request, limits.body_size, lease), request.headers, limits, lease);
  return await entrance.store({ body, headers: request.headers, lease });
}

function readWait(given: unknown): boolean {
  if (given === undefined || /^(false|0)$/i.test(String(given))) return false;
  if (/^(true|1|)$/i.test(String(given))) return true;
  throw new Refusal('bad-request', '"wait" must be true or false.');
}
