import type { Config, StreamEvent } from '@viewgate/core';
import type { MemberState } from '../health.ts';
import type { Seat } from '../membership.ts';

/** What a worker starts with. The config comes as the main thread read it, since the file may have changed. */
export interface Orders {
  readonly config: Config;
  readonly seat: Seat;
  /** Its share of the budget. */
  readonly memory: number;
  readonly untilCaughtUp?: boolean;
}

export type ToWorker = { readonly kind: 'stop' } | { readonly kind: 'resize'; readonly memory: number };

export type FromWorker =
  | { readonly kind: 'event'; readonly stream: string; readonly event: StreamEvent }
  | { readonly kind: 'state'; readonly stream: string; readonly state: MemberState }
  /** A line of pino's that no event gave. */
  | { readonly kind: 'log'; readonly line: string };
