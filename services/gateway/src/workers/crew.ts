import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { performance } from 'node:perf_hooks';
import type { Worker } from 'node:worker_threads';
import { type Config, Fault, messageOf, pause } from '@viewgate/core';
import type { Level } from 'pino';
import type { Connections, StreamContext } from '../context.ts';
import { Gateway, type GatewayOptions } from '../gateway.ts';
import { type Health, NOT_STARTED } from '../health.ts';
import type { Seat } from '../membership.ts';
import type { FromWorker, Orders, ToWorker } from './messages.ts';
import { chooseWorkers, LOADS_KEPT, type Plan, planProcess, readMachine } from './plan.ts';

const LOOK_EVERY_MS = 1_000;

export interface CrewOptions {
  readonly workers: Config['workers'];
  /** The thread must call `serveAsWorker` with the orders. */
  startThread(orders: Orders): Worker;
}

interface Hand {
  readonly thread: Worker;
  readonly exited: Promise<unknown>;
}

/** The threads of one process that consume, as one gateway. The main thread is the first of them. */
export class Crew {
  /** By stream, for the whole process. */
  readonly health: ReadonlyMap<string, Health>;
  private readonly plan: Plan;
  private readonly gateway: Gateway;
  private readonly contexts: ReadonlyMap<string, StreamContext>;
  private readonly process = randomUUID();
  private readonly hands: Hand[] = [];
  private readonly ender = new AbortController();
  private crash?: Fault;

  constructor(
    private readonly connections: Connections,
    private readonly options: CrewOptions,
  ) {
    this.plan = planProcess({ ...connections.config, workers: options.workers }, readMachine());
    this.gateway = new Gateway(connections, this.seatOf(0), this.plan.memory);
    this.health = this.gateway.health;
    this.contexts = new Map(connections.streams.map((context) => [context.stream.name, context]));
  }

  /** As a gateway's. If a worker crashes, the others finish their blocks, and it throws. */
  async run({ stopping: stopped, untilCaughtUp }: GatewayOptions): Promise<boolean> {
    const stopping = this.ender.signal;
    if (stopped.aborted) this.ender.abort();
    stopped.addEventListener('abort', () => this.ender.abort());
    const [isCaughtUp] = await Promise.all([
      this.gateway.run({ stopping, untilCaughtUp }).finally(() => this.ender.abort()),
      this.staff(untilCaughtUp),
    ]);
    if (this.crash) throw this.crash;
    return isCaughtUp;
  }

  /** Keeps as many threads as the load needs, and at the end none but this one. */
  private async staff(untilCaughtUp: boolean | undefined): Promise<void> {
    const { plan, hands } = this;
    const { config, log } = this.connections;
    const { signal } = this.ender;
    const loads: number[] = [];
    for (let wanted = plan.fewestWorkers; !signal.aborted; wanted = chooseWorkers(wanted, loads, plan)) {
      if (wanted !== hands.length + 1) {
        log.info({ event: 'workers-chosen', workers: wanted }, 'changing how many threads consume');
        const memory = Math.floor(plan.memory / wanted);
        await this.dismiss(hands.splice(wanted - 1));
        this.gateway.resize(memory);
        for (const { thread } of hands) thread.postMessage({ kind: 'resize', memory } satisfies ToWorker);
        while (hands.length + 1 < wanted)
          hands.push(this.hire({ config, seat: this.seatOf(hands.length + 1), memory, untilCaughtUp }));
        loads.length = 0;
      }
      if (signal.aborted) break;
      if (plan.fewestWorkers === plan.mostWorkers) await once(signal, 'abort');
      else if (loads.push(await this.measureLoad()) > LOADS_KEPT) loads.shift();
    }
    await this.dismiss(hands.splice(0));
  }

  /** In cores. */
  private async measureLoad(): Promise<number> {
    const clocks = [performance, ...this.hands.map(({ thread }) => thread.performance)];
    const before = clocks.map((clock) => clock.eventLoopUtilization());
    await pause(LOOK_EVERY_MS, this.ender.signal);
    return clocks.reduce((sum, clock, at) => sum + (clock.eventLoopUtilization(before[at]).utilization || 0), 0);
  }

  private hire(orders: Orders): Hand {
    const { seat } = orders;
    const thread = this.options.startThread(orders);
    if (!seat.isOnDemand) for (const health of this.health.values()) health.mirror(seat.worker, NOT_STARTED);
    thread.on('message', (message: FromWorker) => this.hear(seat, message));
    thread.on('error', (error) => this.fail(seat, error));
    const exited = new Promise<number>((resolve) => thread.on('exit', resolve)).then((status) => {
      if (status !== 0) this.fail(seat, new Error(`it ended with status ${status}`));
      for (const health of this.health.values()) health.mirror(seat.worker, undefined);
    });
    return { thread, exited };
  }

  private async dismiss(hands: readonly Hand[]): Promise<void> {
    for (const { thread } of hands) thread.postMessage({ kind: 'stop' } satisfies ToWorker);
    await Promise.all(hands.map(({ exited }) => exited));
  }

  private hear({ worker, isOnDemand }: Seat, message: FromWorker): void {
    if (message.kind === 'log') {
      const { log } = this.connections;
      const { level, msg, ...fields } = JSON.parse(message.line);
      log[log.levels.labels[level] as Level]({ ...fields, worker }, msg);
      return;
    }
    const health = this.health.get(message.stream) as Health;
    if (message.kind === 'state') {
      // A process that is at work does not turn unready because help is on its way.
      health.mirror(worker, { ...message.state, isStarted: message.state.isStarted || isOnDemand });
      return;
    }
    // Whether the stream goes on, and how many partitions it has here, only the sum of the workers tells.
    if (message.event.event === 'resumed') return;
    const event = { ...message.event, worker };
    if (event.event === 'joined') event.partitions = health.partitions;
    this.contexts.get(message.stream)?.report(event);
  }

  /** The thread's member is gone without leaving, as after a kill, and its open block goes to the next owner. */
  private fail({ worker }: Seat, error: unknown): void {
    if (this.crash) return;
    this.connections.log.error({ event: 'worker-crashed', worker, err: error }, 'a worker crashed; stopping');
    const fix = 'Nothing is lost: start the process again. Please report it with the log.';
    this.crash = new Fault('setup', 'worker-crashed', `Worker ${worker} crashed: ${messageOf(error)}`, fix);
    this.ender.abort();
  }

  private seatOf(worker: number): Seat {
    const { fewestWorkers, mostWorkers } = this.plan;
    return { process: this.process, worker, workers: mostWorkers, isOnDemand: worker >= fewestWorkers };
  }
}
