import { MessageChannel, Worker } from 'node:worker_threads';
import { type Config, pause } from '@viewgate/core';
import type { ErrorBody } from '../admin/api.ts';
import { Refusal } from '../admin/refusal.ts';
import type { Jobs } from './jobs.ts';

export type JobName = keyof Jobs;
export type RequestOf<Name extends JobName> = Parameters<Jobs[Name]>[0];

/** How a job hears that it should stop, and tells how many letters it has dealt with. */
export interface Attention {
  readonly signal: AbortSignal;
  onProgress(done: number): void;
}

export type Reply =
  | { readonly kind: 'progress'; readonly done: number }
  | { readonly kind: 'result'; readonly result: unknown }
  | { readonly kind: 'refusal'; readonly status: number; readonly body: ErrorBody }
  | { readonly kind: 'bug'; readonly error: unknown };

/** Past this the thread ends, and the process goes on. */
const HEAP_MB = 1_024;
/** A quarter of V8's default, which a large reading would fill with garbage. */
const YOUNG_HEAP_MB = 12;
const IDLE_MS = 120_000;
/** How long a job may take to finish its batch when the process stops. */
const CLOSE_GRACE_MS = 5_000;

/**
 * Runs the console's heavy work on a thread of its own, with its own connections, so that a million letters never stall
 * ingest. The thread starts when it is first needed, and ends, with all its memory, soon after the last page is closed.
 */
export class Desk {
  private worker?: Worker;
  private idleTimer?: NodeJS.Timeout;
  private failure?: string;
  private isClosed = false;
  private readonly running = new Map<Promise<unknown>, () => void>();

  constructor(private readonly config: Config) {}

  async run<Name extends JobName>(
    stream: string,
    job: Name,
    request: RequestOf<Name>,
    attention?: Attention,
  ): Promise<unknown> {
    const { WORKER_URL } = await import('./worker.ts');
    if (this.isClosed) throw ended('The process is stopping.');
    clearTimeout(this.idleTimer);
    const { port1: port, port2: theirs } = new MessageChannel();
    (this.worker ?? this.start(WORKER_URL)).postMessage({ stream, job, request, port: theirs }, [theirs]);
    const stop = (): void => port.postMessage('stop');
    if (attention?.signal.aborted) stop();
    attention?.signal.addEventListener('abort', stop);

    const outcome = new Promise((resolve, reject) => {
      port.on('message', (reply: Reply) => {
        if (reply.kind === 'progress') attention?.onProgress(reply.done);
        else if (reply.kind === 'result') resolve(reply.result);
        else reject(reply.kind === 'bug' ? reply.error : new Refusal(reply.status, reply.body));
      });
      port.on('close', () => reject(ended(`The console's thread ended${this.failure ? `: ${this.failure}` : '.'}`)));
    });
    this.running.set(outcome, stop);
    return outcome.finally(() => {
      port.close();
      this.running.delete(outcome);
      if (this.running.size === 0) this.idleTimer = setTimeout(() => this.release(), IDLE_MS).unref();
    });
  }

  /** A replay that is cut off leaves its intent, and the next one finishes it. */
  async close(): Promise<void> {
    this.isClosed = true;
    for (const stop of this.running.values()) stop();
    const waiting = new AbortController();
    await Promise.race([Promise.allSettled(this.running.keys()), pause(CLOSE_GRACE_MS, waiting.signal)]);
    waiting.abort();
    this.release();
  }

  private start(url: string): Worker {
    const worker = new Worker(new URL(url), {
      workerData: { deskConfig: this.config },
      resourceLimits: { maxOldGenerationSizeMb: HEAP_MB, maxYoungGenerationSizeMb: YOUNG_HEAP_MB },
    });
    worker.on('error', ({ message }: Error) => (this.failure = message));
    worker.on('exit', () => {
      if (this.worker === worker) this.worker = undefined;
    });
    this.failure = undefined;
    this.worker = worker;
    return worker;
  }

  private release(): void {
    void this.worker?.terminate();
    this.worker = undefined;
  }
}

function ended(message: string): Refusal {
  const fix = 'Try again, or use the command line. No letter is lost, and no row counts twice.';
  return new Refusal(503, { code: 'console-stopped', message, fix });
}
