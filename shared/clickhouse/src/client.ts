import { Agent } from 'node:https';
import { type ClickHouseClient, ClickHouseLogLevel, createClient } from '@clickhouse/client';
import { Fault, messageOf, type ServerConfig, tlsTroubleOf } from '@viewgate/core';

/** Streams share a client, and one that waits on the server must not starve the others. */
const MOST_SOCKETS = 1024;
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

export function compresses({ url, compression }: Pick<ServerConfig, 'url' | 'compression'>): boolean {
  return compression ?? !LOOPBACK.test(new URL(url).hostname);
}

export function clientFor(config: ServerConfig): ClickHouseClient {
  const { url, username, password, tls, request_timeout } = config;
  // The server takes a certificate in place of a password only when it is told to, and then refuses both at once.
  const byCertificate = tls?.cert && username && password === undefined;
  return createClient({
    url,
    username,
    password,
    application: 'viewgate',
    request_timeout,
    max_open_connections: MOST_SOCKETS,
    // Brotli's quickest level packs a block as tightly as gzip's does, for far less CPU, and off the main thread.
    compression: { request: compresses(config) && { codec: 'br', quality: 0 } },
    log: { level: ClickHouseLogLevel.OFF },
    ...(tls && { http_agent: new Agent({ ...tls, keepAlive: true, maxSockets: MOST_SOCKETS }) }),
    ...(byCertificate && {
      set_basic_auth_header: false,
      http_headers: { 'X-ClickHouse-User': username, 'X-ClickHouse-SSL-Certificate-Auth': 'on' },
    }),
  });
}

/** For an error that is not the server's own: a socket's, or the page of a proxy, which may quote the request. */
export function unreachable({ url, username = 'default', password }: ServerConfig, error: unknown): Fault {
  const { host } = new URL(url);
  const trouble = tlsTroubleOf(error, 'clickhouse.tls');
  if (trouble) return new Fault('setup', 'clickhouse-tls', `ClickHouse at ${host}: ${trouble.cause}.`, trouble.fix);
  const secrets = password ? [Buffer.from(`${username}:${password}`).toString('base64'), password] : [];
  const reason = secrets.reduce(
    (text, secret) => text.replaceAll(secret, '***'),
    messageOf(error) || String((error as NodeJS.ErrnoException).code),
  );
  return new Fault(
    'passing',
    'clickhouse-unreachable',
    `No answer from ClickHouse at ${host}: ${reason.slice(0, 500)}`,
    'Check that the server is up and that clickhouse.url names its HTTP port.',
  );
}
