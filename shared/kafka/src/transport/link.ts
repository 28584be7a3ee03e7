import type { Fault } from '@viewgate/core';
import { errorCodeOf, kafkaFault, toFault } from '../faults.ts';
import { Reader, type Request } from '../protocol/wire.ts';
import type { Broker } from './broker.ts';
import { hangUpFault, type Stage } from './hang-up.ts';
import { type Address, CONNECT_TIMEOUT_MS, type Connection, type Dial } from './kafkajs.ts';

/** Node fires a longer one at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;
/** Of a SASL session. The rest is for the requests in flight. */
const USABLE_SHARE = 0.75;
const TLS_ALERT = 0x15;

export function formatAddress({ host, port }: Address): string {
  return host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
}

/**
 * One connection to one broker, for one life. Any failure but a broker's own answer ends it, so that no late or
 * partial response can meet a later request.
 */
export class Link {
  readonly #name: string;
  readonly #ready: Promise<{ broker: Broker; connection: Connection }>;
  readonly #waiting = new Set<(fault: Fault) => void>();
  #connection: Connection | undefined;
  #established = false;
  #stage: Stage = 'connecting';
  #greetingBytes = 0;
  #usableUntil = Number.POSITIVE_INFINITY;
  #isRetired = false;
  #ended: Fault | undefined;

  constructor(
    dial: Dial,
    address: Address,
    private readonly timeoutMs: number,
  ) {
    this.#name = formatAddress(address);
    this.#ready = this.#guard('connection', Math.min(timeoutMs, CONNECT_TIMEOUT_MS), async () => {
      const { broker, connection } = await dial(address);
      if (this.#ended) throw this.#ended;
      this.#connection = connection;
      await connection.connect();
      connection.socket?.prependOnceListener('data', (first: Buffer) => {
        if (first[0] === TLS_ALERT) this.#stage = 'alerted';
      });
      this.#stage = 'greeting';
      const began = performance.now();
      await broker.connect();
      this.#usableUntil = began + (connection.sessionLifetime.toNumber() || Number.POSITIVE_INFINITY) * USABLE_SHARE;
      this.#established = true;
      this.#stage = 'first-request';
      this.#greetingBytes = connection.socket?.bytesRead ?? 0;
      return { broker, connection };
    });
    this.#ready.catch((fault: Fault) => this.close(fault));
  }

  get usable(): boolean {
    if (performance.now() >= this.#usableUntil) return false;
    return !this.#ended && (!this.#established || this.#connection?.isConnected() === true);
  }

  /** One of kafkajs's own requests. */
  call<T>(subject: string, request: (broker: Broker) => Promise<T>, timeoutMs = this.timeoutMs): Promise<T> {
    return this.#guard(subject, timeoutMs, async () => request((await this.#ready).broker));
  }

  /** A request that we encode and decode ourselves. `waitMs` is how long it asks the broker to wait. */
  send<T>({ name, apiKey, apiVersion, body, decode }: Request<T>, waitMs = 0): Promise<T> {
    return this.#guard(`${name} request`, this.timeoutMs + waitMs, async () => {
      const { connection } = await this.#ready;
      const range = connection.versions[apiKey];
      if (!range || apiVersion < range.minVersion || apiVersion > range.maxVersion) {
        throw kafkaFault('kafka-version', `Kafka broker ${this.#name} lacks version ${apiVersion} of ${name}`);
      }
      const parse = ({ payload }: { payload: Buffer }): T => {
        // kafkajs keeps an empty slice of the response, and with it all of its memory.
        if (connection.bytesBuffered === 0) connection.chunks = [];
        return decode(new Reader(payload));
      };
      return connection.send({
        request: { apiKey, apiVersion, apiName: name, encode: () => ({ buf: body, buffer: body }) },
        response: { decode: (payload) => ({ payload }), parse },
      });
    });
  }

  get ended(): boolean {
    return this.#ended !== undefined;
  }

  /** Ends the link once what is in flight has been answered. */
  retire(): void {
    this.#isRetired = true;
    if (this.#waiting.size === 0 || !this.#connection?.isConnected()) this.close();
  }

  /** Whatever is in flight fails with `reason` at once. */
  close(reason: Fault = kafkaFault('kafka-unreachable', `Kafka broker ${this.#name}: connection dropped`)): void {
    if (this.#ended) return;
    this.#ended = reason;
    for (const reject of this.#waiting) reject(reason);
    // Only an error makes kafkajs clear its connection timer.
    this.#connection?.socket?.destroy(reason);
    this.#connection?.requestQueue.destroy();
  }

  /** A response that is cut off is never passed on, so only the socket's count shows that it had begun. */
  get #stageReached(): Stage {
    const hasAnswered = this.#established && (this.#connection?.socket?.bytesRead ?? 0) > this.#greetingBytes;
    return hasAnswered ? 'working' : this.#stage;
  }

  async #guard<T>(subject: string, timeoutMs: number, work: () => Promise<T>): Promise<T> {
    if (this.#ended) throw this.#ended;
    let interrupt!: (fault: Fault) => void;
    const timer = setTimeout(
      () => {
        this.close(
          kafkaFault('kafka-timeout', `Kafka broker ${this.#name}: no answer in ${timeoutMs} ms (${subject})`),
        );
      },
      Math.min(timeoutMs, LONGEST_TIMER_MS),
    );
    try {
      return await new Promise<T>((resolve, reject) => {
        interrupt = reject;
        this.#waiting.add(reject);
        work().then(resolve, reject);
      });
    } catch (error) {
      const fault =
        hangUpFault(error, this.#stageReached, this.#connection, this.#name) ?? toFault(error, subject, this.#name);
      if (errorCodeOf(error) === undefined) this.close(fault);
      throw fault;
    } finally {
      clearTimeout(timer);
      this.#waiting.delete(interrupt);
      if (this.#isRetired) this.retire();
    }
  }
}
