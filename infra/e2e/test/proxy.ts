import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';

/**
 * Stands before the real server. `meddle` sees each statement, and may deny it, or drop it or the reply to it. It can
 * also send the request itself, at any later time.
 */
export async function proxy(t, target, meddle) {
  const server = createServer(async (request, response) => {
    const body = await buffer(request);
    const { searchParams } = new URL(request.url, target);
    const forward = async () => {
      const answer = await fetch(target + request.url, { method: 'POST', body });
      return { status: answer.status, result: Buffer.from(await answer.arrayBuffer()) };
    };
    const verdict = await meddle(searchParams.get('query') ?? body.toString(), searchParams, forward);
    if (verdict === 'deny')
      return response.writeHead(403).end('Code: 497. DB::Exception: Not enough privileges. (ACCESS_DENIED)');
    const answer = verdict === 'drop' ? undefined : await forward().catch(() => undefined);
    if (!answer || verdict === 'lose-reply') response.destroy();
    else response.writeHead(answer.status).end(answer.result);
  }).listen(0, '127.0.0.1');
  t.onTestFinished(() => void server.close());
  await once(server, 'listening');
  return `http://127.0.0.1:${server.address().port}`;
}
