import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { type Position, partitionKey, pause } from '@viewgate/core';
import { dropIdleSlabs } from './batch-store.ts';
import type { Connections, StreamContext } from './context.ts';
import { Health, isSerious } from './health.ts';
import type { Seat } from './membership.ts';
import { MemoryBudget } from './memory.ts';
import { runStream } from './stream-runner.ts';
import { partitionsOf, readTopics } from './topics.ts';
import { planProcess, readMachine } from './workers/plan.ts';

/** How long a run that is meant to end waits for a passing fault. */
const PATIENCE_MS = 60_000;
const POLL_MS = 250;
const POLL_MS_A_STREAM = 20;

export interface GatewayOptions {
  /** Blocks in flight are finished; records that are not sealed yet stay in Kafka. */
  readonly stopping: AbortSignal;
  /** Finish once the offsets that the topics end at now are committed. */
  readonly untilCaughtUp?: boolean;
}

/** Consumes every stream of a config, each by itself, on one thread. */
export class Gateway {
  /** By stream. */
  readonly health: ReadonlyMap<string, Health>;
  private readonly budget: MemoryBudget;

  constructor(
    private readonly connections: Connections,
    private readonly seat: Seat = { process: randomUUID(), worker: 0, workers: 1, isOnDemand: false },
    memory: number = planProcess(connections.config, readMachine()).memory,
  ) {
    this.budget = new MemoryBudget(memory, connections.streams.length);
    this.health = new Map(connections.streams.map(({ stream, report }) => [stream.name, new Health(report)]));
  }

  /** This thread's share of the process's budget changes as workers come and go. */
  resize(memory: number): void {
    this.budget.resize(memory);
    dropIdleSlabs();
  }

  /** Resolves after `stopping` aborts. With `untilCaughtUp` it also ends by itself, and tells whether every stream caught up. */
  async run({ stopping, untilCaughtUp }: GatewayOptions): Promise<boolean> {
    setMaxListeners(0, stopping);
    const outcomes = await Promise.all(
      this.connections.streams.map(async (context) => {
        const health = this.health.get(context.stream.name) as Health;
        if (untilCaughtUp) return this.catchUp(context, health, stopping);
        await runStream(context, health, { seat: this.seat, budget: this.budget, stopping });
        return true;
      }),
    );
    return outcomes.every(Boolean);
  }

  private async catchUp(context: StreamContext, health: Health, stopped: AbortSignal): Promise<boolean> {
    const { kafka, stream } = context;
    const done = new AbortController();
    const stopping = AbortSignal.any([stopped, done.signal]);
    let nudge = new AbortController();
    const isStuck = (): boolean =>
      health.isPaused || (health.hold !== undefined && isSerious(health.hold, PATIENCE_MS));
    const stopListening = this.connections.listen((name, { event }) => {
      if (name === stream.name && (event === 'block-closed' || event === 'held')) nudge.abort(event);
    });

    const pollMs = Math.max(POLL_MS, POLL_MS_A_STREAM * this.health.size);
    let running: Promise<void> | undefined;
    let ends: Position[] | undefined;
    try {
      for (; !stopping.aborted && !isStuck(); await pause(pollMs, nudge.signal)) {
        nudge = new AbortController();
        // The stream's own loop meets the same trouble, and reports it.
        ends ??= await readTopics(context)
          .then((topics) => kafka.listOffsets(partitionsOf(topics), 'latest'))
          .catch(() => undefined);
        running ??= runStream(context, health, { seat: this.seat, budget: this.budget, stopping, flushAt: ends });
        if (!ends || !health.isStarted) continue;
        const offsets = await kafka.committedOffsets(stream.group).catch(() => []);
        const committed = new Map(offsets.map((position) => [partitionKey(position), position.offset]));
        if (ends.every((end) => (committed.get(partitionKey(end)) ?? -1) >= end.offset)) return true;
      }
      return false;
    } finally {
      stopListening();
      done.abort();
      await running;
    }
  }
}
