import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { requestJson } from '../src/json-request.ts';

async function serve(listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, '127.0.0.1');
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
}

test('a redirect to another server is followed without the credentials, and never with a form', async () => {
  const location = await serve(({ headers }, response) => response.end(`{"saw":"${headers.authorization}"}`));
  const url = await serve((_, response) => response.writeHead(307, { location }).end());
  const request = { headers: { authorization: 'Bearer secret' }, timeoutMs: 5000 };
  expect(await requestJson(url, request)).toEqual({ status: 200, body: { saw: 'undefined' } });
  expect(await requestJson(url, { ...request, form: new URLSearchParams({ a: 'b' }) })).toEqual({ status: 307 });
});

test.for<[string, RequestListener]>([
  ['before its headers', () => {}],
  ['in its body', (_, response) => response.write('{')],
  ['in a body of no stated length', ({ socket }) => socket.write('HTTP/1.1 200 OK\r\n\r\n{')],
])('an answer that stalls %s times out', async ([, listener]) => {
  await expect(requestJson(await serve(listener), { timeoutMs: 100 })).rejects.toThrow('timeout');
});
