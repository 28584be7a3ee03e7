import { connect } from 'node:net';
import { between, type Measurement, now } from './measurement.ts';
import type { Workload } from './workload.ts';

const EVENTS_PATH = '/v1/streams/bench/events';

/** Whole requests, made beforehand, so that the generator takes little of the cores that it shares. */
export async function requestsOf(workload: Workload, eventsEach: number): Promise<Buffer[]> {
  const type = eventsEach === 1 ? 'application/json' : 'application/x-ndjson';
  const requests: Buffer[] = [];
  for await (const piece of workload.messages()) {
    for (let start = 0, end = 0; start < piece.length; start = end) {
      for (let line = 0; line < eventsEach && end < piece.length; line++) end = piece.indexOf('\n', end) + 1;
      const head = `POST ${EVENTS_PATH} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: ${type}\r\nContent-Length: ${end - start}\r\n\r\n`;
      requests.push(Buffer.concat([Buffer.from(head), piece.subarray(start, end)]));
    }
  }
  return requests;
}

/** Sends each request once, with one in flight on each connection. Counts the events that the answers accept. */
export async function postAll(port: number, requests: readonly Buffer[], connections: number): Promise<Measurement> {
  const unsent = requests.values();
  let accepted = 0;
  const post = (): Promise<void> =>
    new Promise((resolve, reject) => {
      const socket = connect({ host: '127.0.0.1', port, noDelay: true });
      let answer = '';
      const sendNext = (): void => {
        const { value: request } = unsent.next();
        answer = '';
        if (request) socket.write(request);
        else socket.end(resolve);
      };
      socket.on('connect', sendNext).on('error', reject);
      socket.on('close', () => reject(new Error('The server closed a connection')));
      socket.on('data', (chunk) => {
        answer += chunk.toString('latin1');
        if (!answer.endsWith('}')) return;
        const count = answer.startsWith('HTTP/1.1 200') && /"accepted":(\d+),"rejected":\[\]/.exec(answer)?.[1];
        if (!count) return void socket.destroy(new Error(`A request was not accepted: ${answer}`));
        accepted += Number(count);
        sendNext();
      });
    });
  const start = now();
  await Promise.all(Array.from({ length: connections }, post));
  return between(start, now(), accepted);
}
