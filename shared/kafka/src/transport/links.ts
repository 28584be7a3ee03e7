import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode, kafkaFault, mayClearSoon } from '../faults.ts';
import type { Settings } from '../options.ts';
import type { Address, Dial } from './kafkajs.ts';
import { formatAddress, Link } from './link.ts';

/** The connections of one owner, one in use to a broker, and the waits that end when the owner closes. */
export class Links {
  readonly #links = new Map<string, Link>();
  /** Replaced, but perhaps still waiting for answers. */
  #retired: Link[] = [];
  readonly #closing = new AbortController();

  constructor(
    private readonly dial: Dial,
    private readonly settings: Settings,
  ) {
    setMaxListeners(0, this.#closing.signal);
  }

  /** Aborts, with a fault as its reason, on `close`. */
  get closed(): AbortSignal {
    return this.#closing.signal;
  }

  to(address: Address): Link {
    this.closed.throwIfAborted();
    const name = formatAddress(address);
    let link = this.#links.get(name);
    if (!link?.usable) {
      link?.retire();
      if (link) this.#retired = [...this.#retired, link].filter(({ ended }) => !ended);
      link = new Link(this.dial, address, this.settings.requestTimeoutMs);
      this.#links.set(name, link);
    }
    return link;
  }

  async retry<T>(attempt: () => Promise<T>, patienceMs = this.settings.retryMs, signal = this.closed): Promise<T> {
    let firstFailure: number | undefined;
    for (let pauseMs = 20; ; pauseMs = Math.min(pauseMs * 2, 500)) {
      try {
        return await attempt();
      } catch (error) {
        firstFailure ??= performance.now();
        const allowedMs = hasCode(error, 'topic-missing') ? Math.min(patienceMs, this.settings.retryMs) : patienceMs;
        if (!mayClearSoon(error) || performance.now() - firstFailure >= allowedMs) throw error;
        this.settings.log?.debug({ code: error.code }, `retrying: ${error.message}`);
      }
      await this.pause(pauseMs * (0.75 + Math.random() / 2), signal);
    }
  }

  async pause(ms: number, signal = this.closed): Promise<void> {
    await untilAborted(sleep(ms, undefined, { signal }), signal);
  }

  /** For work that runs on another owner's connections. */
  untilClosed<T>(work: Promise<T>): Promise<T> {
    return untilAborted(work, this.closed);
  }

  /** Ends the connections; later requests make new ones. */
  drop(): void {
    for (const link of [...this.#links.values(), ...this.#retired.splice(0)]) link.close(this.closed.reason);
    this.#links.clear();
  }

  close(): void {
    this.#closing.abort(kafkaFault('kafka-closed', 'The Kafka connection was closed'));
    this.drop();
  }
}

export function untilAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    else signal.addEventListener('abort', abort, { once: true });
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}
