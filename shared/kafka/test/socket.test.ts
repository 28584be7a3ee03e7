import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Settings } from '../src/options.ts';
import { fetchRequest } from '../src/protocol/fetch.ts';
import { createDial } from '../src/transport/kafkajs.ts';
import { formatAddress, Link } from '../src/transport/link.ts';
import { responseReader } from '../src/transport/socket.ts';
import { int } from './batches.ts';

const LARGEST_PIECE = 20;

function piecesOf(stream: Buffer, reads: readonly number[]) {
  const pieces: Buffer[] = [];
  const { buffer, callback } = responseReader((piece) => pieces.push(piece), LARGEST_PIECE);
  for (let at = 0, read = 0; at < stream.length; read++) {
    const room = (buffer as () => Buffer)();
    const size = stream.copy(room, 0, at, at + reads[read % reads.length]!);
    expect(size).toBeGreaterThan(0);
    at += size;
    callback(size, room);
  }
  return pieces;
}

test('responses come whole and at once however they are cut, and long ones in bounded pieces', () => {
  const bodies = fc.array(fc.uint8Array({ maxLength: 3 * LARGEST_PIECE, size: 'max' }));
  const property = fc.property(bodies, fc.array(fc.integer({ min: 1, max: 50 }), { minLength: 1 }), (sent, reads) => {
    const responses = sent.map((body) => Buffer.concat([int(body.length, 4), body]));
    const pieces = piecesOf(Buffer.concat(responses), reads);
    expect(Buffer.concat(pieces)).toEqual(Buffer.concat(responses));
    for (const piece of pieces) expect(piece.length).toBeLessThanOrEqual(4 + LARGEST_PIECE);
    for (const response of responses) if (response.length <= 4 + LARGEST_PIECE) expect(pieces).toContainEqual(response);
  });
  fc.assert(property, { seed: 20_270_104, numRuns: 200 });
});

test('the start of a TLS alert is passed on without waiting for the length that it seems to state', () => {
  expect(piecesOf(Buffer.from('15030300020250', 'hex'), [7])).toEqual([Buffer.from('15030300', 'hex')]);
});

test.each([
  ['nothing', 0, /wants SASL/],
  ['part of a response', 5_000, /Closed connection$/],
])('a hang-up after %s is explained for what it is', async (_, size, explanation) => {
  const versions = Buffer.concat([int(0, 2), int(1, 4), int(1, 2), int(0, 2), int(11, 2), int(0, 4)]);
  const server = createServer((socket) =>
    socket.on('data', (request) => {
      const isGreeting = request.readInt16BE(4) === 18;
      if (isGreeting) socket.write(Buffer.concat([int(4 + versions.length, 4), request.subarray(8, 12), versions]));
      else socket.end(Buffer.concat([int(1e6, 4), Buffer.alloc(size)]).subarray(0, size));
    }),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const address = { host: '127.0.0.1', port: (server.address() as AddressInfo).port };
  const link = new Link(createDial({ brokers: [formatAddress(address)] } as Settings), address, 5_000);
  await expect(link.send(fetchRequest([], 0, 1))).rejects.toThrow(explanation);
  server.close();
});
