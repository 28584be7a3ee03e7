import { brotliDecompressSync } from 'node:zlib';
import { readStatus } from '@viewgate/gateway';
import { makeCertificates, startClickHouse } from '@viewgate/stack';
import { afterAll, describe, expect, test } from 'vitest';
import { Scenario } from '../src/scenario.ts';
import { events, range, SOURCE, SUM_VIEW } from './graphs.ts';
import { relay } from './relay.ts';

const [{ ca, server, client }, engine] = await Promise.all([makeCertificates(), startClickHouse()]);
afterAll(() => engine.stop());
const PASSWORD = 'p@ss:w/ord';

async function secured(t, clickhouse, { wantsCertificate = false } = {}) {
  const s = await Scenario.create(t, { sql: SOURCE + SUM_VIEW, clickhouse: engine.url });
  const front = await relay(t, engine.url, { tls: { ...server, ca, requestCert: wantsCertificate } });
  const configure = (keys) => s.configure({}, { clickhouse: { url: front.url, database: '$db', ...keys } });
  await configure(clickhouse);
  const holds = async () => (await s.withStream(readStatus)).holds;
  return { s, front, configure, holds };
}

describe.concurrent('ClickHouse over TLS', () => {
  test('a compressed block whose reply is lost counts once, even beside a plain send of it', async (t) => {
    const keys = { tls: { ca }, username: 'writer', password: PASSWORD, compression: true };
    const { s, front } = await secured(t, keys);
    await s.configure({ block: { max_wait: '10s' } }, { clickhouse: { url: front.url, database: '$db', ...keys } });
    front.meddle = ({ isInsert }) =>
      isInsert && front.requests.filter((each) => each.isInsert).length === 1 ? 'lose-reply' : undefined;
    // More rows than the server's own block size.
    const ids = range(70_000);
    await s.send(events(ids));
    expect(await s.catchUp()).toBe(true);

    const inserts = front.requests.filter(({ isInsert }) => isInsert);
    expect(inserts.map(({ headers }) => headers['content-encoding'])).toEqual(['br', 'br']);
    expect(inserts[0].body.length).toBeLessThan((12 * ids.length) / 2);
    expect(inserts[0].headers.authorization).toBe(`Basic ${btoa(`writer:${PASSWORD}`)}`);
    const settings = [...inserts[0].settings].filter(([name]) => !name.includes('session'));
    const plain = await fetch(`${engine.url}/?${new URLSearchParams(settings)}`, {
      method: 'POST',
      body: brotliDecompressSync(inserts[0].body),
    });
    expect(plain.status).toBe(200);
    expect([await s.db.count('src'), ...(await s.column('SELECT sum(n) FROM total'))]).toEqual([70_000, 70_000]);
  });

  test('a server that is not trusted, or does not trust us, is named with the key to set', async (t) => {
    const { front, configure, holds } = await secured(t, {}, { wantsCertificate: true });
    expect(await holds()).toMatchObject([
      { code: 'clickhouse-tls', fix: expect.stringContaining('clickhouse.tls.ca') },
    ]);
    await configure({ tls: { ca } });
    expect(await holds()).toMatchObject([{ code: expect.stringMatching(/^clickhouse-(tls|unreachable)$/) }]);
    expect(front.requests).toEqual([]);

    await configure({ tls: { ca, ...client }, username: 'client' });
    expect(await holds()).toEqual([]);
    const [{ peer, headers }] = front.requests;
    expect(peer.subject.CN).toBe('client');
    expect(headers).toMatchObject({ 'x-clickhouse-user': 'client', 'x-clickhouse-ssl-certificate-auth': 'on' });
    expect([headers.authorization, headers['content-encoding']]).toEqual([undefined, undefined]);
  });

  test("no password reaches a message, even from a proxy's page that quotes the request", async (t) => {
    const { s, front, configure, holds } = await secured(t, {});
    await configure({ url: front.url.replace('//', `//writer:${encodeURIComponent(PASSWORD)}@`), tls: { ca } });
    front.meddle = ({ headers: { authorization } }) => [502, `${authorization} is ${atob(authorization.slice(6))}`];
    expect((await holds())[0].message).toMatch(/: Basic \*\*\* is writer:\*\*\*$/);

    await s.configure({}, { clickhouse: { url: engine.url, password: PASSWORD } });
    const [refusal] = await holds();
    expect(refusal).toMatchObject({ kind: 'setup', fix: expect.stringContaining('clickhouse.password') });
    expect(JSON.stringify(refusal)).not.toContain(PASSWORD);
  });
});
