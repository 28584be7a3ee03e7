import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { type IngestLimits, messageOf } from '@viewgate/core';
import { CODEC, decompress, tooLarge } from '@viewgate/kafka';
import { busy, type Lease } from './budget.ts';
import { Refusal } from './refusal.ts';

const CODECS = new Map([
  ['gzip', CODEC.gzip],
  ['x-gzip', CODEC.gzip],
  ['zstd', CODEC.zstd],
]);
/** A chunk takes this much beside its bytes, which counts when a client sends them one at a time. */
const CHUNK_OVERHEAD = 256;
const CHARSET = /;\s*charset\s*=\s*"?([^\s";]+)/i;
/** TextDecoder would take the name ASCII for windows-1252, and garble the UTF-8 that is often sent under it. */
const UTF_8 = /^(utf-?8|(us-)?ascii)$/i;

/** Bytes are charged as they arrive, so a client that only announces a large body keeps nobody else out. */
export function receiveBody(request: IncomingMessage, limit: number, lease: Lease): Promise<Buffer> {
  const overLimit = (): Refusal => new Refusal('too-large', `The body is over ingest.body_size, ${limit} bytes.`);
  const announced = Number(request.headers['content-length'] ?? 0);
  if (announced > limit) throw overLimit();
  if (!lease.hasRoomFor(announced)) throw busy();
  const cutShort = (): Refusal => new Refusal('bad-body', 'The connection closed before the body ended.');
  if (request.destroyed) throw cutShort();

  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    // The listeners go, since the request outlives its body. What still comes is dropped, and the client can read the answer.
    const finish = (error?: unknown): void => {
      request.off('data', onData).off('end', finish).off('close', onClose);
      if (error) reject(error);
      // To V8 a socket's buffer is of another class than a slice is, and meeting both throws away the optimised decoder.
      else resolve(chunks.length === 1 ? (chunks[0] as Buffer).subarray() : Buffer.concat(chunks, size));
    };
    const onData = (chunk: Buffer): void => {
      size += chunk.length;
      try {
        if (size > limit) throw overLimit();
        lease.take(chunk.length + CHUNK_OVERHEAD);
        chunks.push(chunk);
      } catch (refusal) {
        finish(refusal);
      }
    };
    const onClose = (): void => finish(cutShort());
    request.on('data', onData).on('end', finish).on('close', onClose);
  });
}

/** The body as UTF-8. Its media type is not looked at, but for a file upload: clients label JSON in every way. */
export function textOf(body: Buffer, headers: IncomingHttpHeaders, limits: IngestLimits, lease: Lease): Buffer {
  const { 'content-type': type = '', 'content-encoding': encoding } = headers;
  if (/^multipart\//i.test(type)) {
    throw new Refusal('unsupported', 'Send the events as the whole body (curl --data-binary), not as a form upload.');
  }
  // No JSON starts as gzip does, and a browser's beacon cannot set the header.
  const coding = encoding?.toLowerCase() ?? (body[0] === 0x1f && body[1] === 0x8b ? 'gzip' : undefined);
  const plain = coding === undefined ? body : inflate(body, coding, limits.decompressed_size);
  const charset = CHARSET.exec(type)?.[1];
  const text = charset === undefined || UTF_8.test(charset) ? plain : transcode(plain, charset);
  if (text !== body) lease.take(text.length);
  return text;
}

function inflate(body: Buffer, encoding: string, limit: number): Buffer {
  if (encoding === '' || encoding === 'identity') return body;
  const codec = CODECS.get(encoding);
  if (codec === undefined) throw new Refusal('unsupported', 'Content-Encoding must be gzip or zstd, or left out.');
  try {
    return decompress(codec, body, limit);
  } catch (error) {
    throw messageOf(error) === tooLarge(limit).message
      ? new Refusal('too-large', `The body holds more than ingest.decompressed_size, ${limit} bytes.`)
      : new Refusal('bad-body', `The body cannot be read as ${encoding}: ${messageOf(error)}.`);
  }
}

function transcode(bytes: Buffer, charset: string): Buffer {
  try {
    // Without `stream`, Node 20 reads windows-1252 as Latin-1.
    const decoder = new TextDecoder(charset, { fatal: true });
    return Buffer.from(decoder.decode(bytes, { stream: true }) + decoder.decode());
  } catch (error) {
    throw new Refusal('unsupported', `The body cannot be read in its charset: ${messageOf(error)}.`);
  }
}
