import { once } from 'node:events';
import { type OutgoingHttpHeaders, request } from 'node:http';
import { connect } from 'node:net';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { copyRecord, type KafkaRecord, type RecordCursor } from '@viewgate/core';
import { Ingest, serverOptions } from '@viewgate/ingest';
import { readRange } from '@viewgate/kafka';
import { fastify } from 'fastify';
import { onTestFinished } from 'vitest';
import type { Scenario } from '../src/scenario.ts';

export const TABLE = 'CREATE TABLE src (id UInt32, note String) ENGINE = MergeTree ORDER BY id';
const PATH = '/v1/streams/main/events';

/** Speaks plain HTTP, since fetch would not let a test set Host or leave out Content-Type. */
export class Client {
  constructor(readonly port: number) {}

  /** Objects go as JSON; text and bytes as they are. */
  post(body: unknown, headers: OutgoingHttpHeaders = {}, query = '') {
    const bytes = typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body);
    return this.send('POST', PATH + query, headers, bytes);
  }

  postAndWait(body: unknown, headers: OutgoingHttpHeaders = {}) {
    return this.post(body, headers, '?wait=true');
  }

  preflight(headers: OutgoingHttpHeaders) {
    return this.send('OPTIONS', PATH, headers);
  }

  async send(method: string, path: string, headers: OutgoingHttpHeaders = {}, body?: string | Buffer) {
    const sent = request({ host: '127.0.0.1', port: this.port, method, path, headers }).end(body);
    sent.on('error', () => {});
    const [response] = await once(sent, 'response');
    const answer = await text(response);
    return { status: response.statusCode, headers: response.headers, body: answer && JSON.parse(answer) };
  }

  /** Sends the headers and the first part of a body. `answer` is all that comes back until the server closes. */
  begin(length: number, part: string) {
    const socket = connect(this.port, '127.0.0.1');
    onTestFinished(() => void socket.destroy());
    socket.write(`POST ${PATH} HTTP/1.1\r\nHost: localhost\r\nContent-Length: ${length}\r\n\r\n${part}`);
    return { socket, answer: text(socket).catch(() => '') };
  }
}

/** Ingest in the test's own process, with connections apart from any consumer's. */
export async function serve(s: Scenario) {
  const connections = await s.connect();
  const ingest = new Ingest(connections);
  const server = fastify(serverOptions(connections.config));
  ingest.serveOn(server);
  const address = await server.listen({ host: '127.0.0.1', port: 0 });
  onTestFinished(() => server.close());
  return Object.assign(new Client(Number(new URL(address).port)), { health: ingest.health.get('main')! });
}

/** The built command, once it listens. */
export async function run(s: Scenario, ...args: string[]) {
  const child = s.cli('run', ...args);
  const port = await new Promise<number>((resolve, reject) => {
    createInterface(child.stderr).on('line', (line) => {
      if (line.includes('"event":"listening"')) resolve(Number(new URL(JSON.parse(line).address).port));
    });
    void child.then(({ stderr }) => reject(new Error(stderr)));
  });
  return Object.assign(new Client(port), { child });
}

export async function recordsOf(s: Scenario, topic = s.topic): Promise<KafkaRecord[]> {
  const { partitions } = (await s.kafka.describeTopic(topic))!;
  const all = Array.from({ length: partitions }, (_, partition) => ({ topic, partition }));
  const records: KafkaRecord[] = [];
  const ranges = (await s.kafka.listOffsets(all, 'latest')).map((end) => ({ ...end, offset: 0, end: end.offset }));
  for await (const batch of readRange(s.kafka, ranges)) {
    for (const cursor = batch.open() as RecordCursor; cursor.next(); ) records.push(copyRecord(cursor));
  }
  return records;
}
