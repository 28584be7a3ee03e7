import fc from 'fast-check';
import { expect, test } from 'vitest';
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
