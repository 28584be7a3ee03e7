import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import redirecting from 'follow-redirects';
import type { TlsOptions } from './config/tls.ts';

export interface JsonRequest {
  readonly headers?: Readonly<Record<string, string>>;
  /** Makes it a POST. */
  readonly form?: URLSearchParams;
  readonly tls?: TlsOptions;
  readonly timeoutMs: number;
}

/** One request on a connection of its own. The body is undefined unless it is JSON. Throws the socket's own error. */
export async function requestJson(
  url: string,
  { headers, form, tls, timeoutMs }: JsonRequest,
): Promise<{ status: number; body: unknown }> {
  const signal = AbortSignal.timeout(timeoutMs);
  // Node's own `fetch` takes no TLS options, and costs a fifth of a second to load.
  const request = (url.startsWith('https:') ? redirecting.https : redirecting.http).request(url, {
    ...tls,
    agent: false,
    method: form ? 'POST' : 'GET',
    headers: {
      accept: 'application/json',
      'accept-encoding': 'identity',
      // Some firewalls refuse a request that has none.
      'user-agent': 'viewgate',
      ...(form && { 'content-type': 'application/x-www-form-urlencoded', 'content-length': String(form).length }),
      ...headers,
    },
    signal,
    // A form holds credentials, which a redirect would carry to another host.
    followRedirects: !form,
  });
  // An error after the response ends its body too, and is thrown from there.
  request.on('error', () => {}).end(form?.toString());
  try {
    const [response] = (await once(request, 'response', { signal })) as [IncomingMessage];
    const body = await text(response);
    // A body of no stated length just ends when the timeout closes its connection.
    signal.throwIfAborted();
    return { status: response.statusCode as number, body: parseJson(body) };
  } catch (error) {
    throw signal.aborted ? signal.reason : error;
  }
}

export function basicAuthorization(username: string, password: string): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
