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
  // Node's own `fetch` takes no TLS options. Bundled, a CommonJS package has only its default export.
  const { Agent, fetch } = (await import('undici')).default;
  const dispatcher = new Agent({ connect: { ...tls } });
  try {
    const response = await fetch(url, {
      dispatcher,
      headers: { accept: 'application/json', ...headers },
      signal: AbortSignal.timeout(timeoutMs),
      // A form holds credentials, which a redirect would carry to another host.
      ...(form && { method: 'POST', body: form, redirect: 'manual' }),
    });
    return { status: response.status, body: parseJson(await response.text()) };
  } catch (error) {
    // `fetch` says only that it failed, and keeps the reason in the cause.
    throw (error as Error).cause ?? error;
  } finally {
    await dispatcher.destroy();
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
