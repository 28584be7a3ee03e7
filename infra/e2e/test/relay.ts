import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { buffer } from 'node:stream/consumers';

/**
 * Passes requests on to a real server. Its `meddle` may give `refuse`, `lose-reply`, or a status and a body of its own,
 * and its `edit` may change a reply. The embedded engine has no users, so credentials are noted and left behind.
 */
export async function relay(t, target, { tls = undefined, edit = (reply) => reply } = {}) {
  const state = { url: '', requests: [], meddle: (_request) => undefined, edit };
  const serve = async (request, response) => {
    const body = await buffer(request);
    const { searchParams: settings } = new URL(request.url, target);
    const isInsert = settings.has('insert_deduplication_token');
    const seen = { headers: request.headers, settings, body, isInsert, peer: request.socket.getPeerCertificate?.() };
    state.requests.push(seen);
    const verdict = await state.meddle(seen);
    if (verdict === 'refuse') return response.destroy();
    if (Array.isArray(verdict)) return response.writeHead(verdict[0]).end(verdict[1]);
    const encoding = request.headers['content-encoding'];
    const headers = encoding ? { 'content-encoding': encoding } : {};
    const answer = await fetch(target + request.url, { method: 'POST', body, headers });
    const reply = Buffer.from(await answer.arrayBuffer());
    if (verdict === 'lose-reply') response.destroy();
    else response.writeHead(answer.status).end(state.edit(reply));
  };
  const guarded = (request, response) => serve(request, response).catch(() => response.destroy());
  const server = (tls ? createTlsServer(tls, guarded) : createServer(guarded)).listen(0, '127.0.0.1');
  t.onTestFinished(() => void server.close());
  await once(server, 'listening');
  state.url = `http${tls ? 's' : ''}://127.0.0.1:${server.address().port}`;
  return state;
}
