import { expect, test } from 'vitest';
import { Scenario } from '../src/scenario.ts';
import { recordsOf, serve, TABLE } from './ingest-client.ts';

const EVENT = { id: 1 };
const PREFLIGHT = { 'access-control-request-method': 'POST', 'access-control-request-headers': 'authorization' };

test("with no tokens, local programs may post and other sites' pages may not", async (t) => {
  const s = await Scenario.create(t, { sql: TABLE, isPrepared: false });
  const http = await serve(s);
  for (const host of ['localhost', 'LOCALHOST:8080', '[::1]:8080', '127.0.0.1:1']) {
    expect((await http.post(EVENT, { host })).status).toBe(200);
  }
  for (const headers of [
    { origin: 'https://other.example', 'content-type': 'text/plain' },
    { origin: 'http://localhost:3000' },
    { origin: 'null' },
    { host: 'other.example:8080' },
    { host: '127.0.0.1.other.example' },
    { host: 'notlocalhost' },
  ]) {
    const answer = await http.post(EVENT, headers);
    expect([answer.status, answer.headers['access-control-allow-origin']]).toEqual([403, undefined]);
  }
  const preflight = await http.preflight({ origin: 'https://other.example', ...PREFLIGHT });
  expect(preflight.headers['access-control-allow-origin']).toBeUndefined();
  expect(await recordsOf(s)).toHaveLength(4);
});

test('tokens and origins belong to one stream', async (t) => {
  const s = await Scenario.create(t, { sql: TABLE, isPrepared: false });
  const stream = (ingest: unknown) => ({ topic: s.topic, table: 'src', ingest });
  const main = stream({ tokens: ['old-token', 'new-token\n'], origins: 'https://App.example:443/' });
  await s.configure({}, { streams: { main, other: stream({ tokens: 'other-token' }), off: stream(false) } });
  const http = await serve(s);
  for (const authorization of ['', 'Bearer', 'Bearer old', 'Bearer other-token', 'Basic old-token']) {
    expect(await http.post(EVENT, { authorization })).toMatchObject({
      status: 401,
      headers: { 'www-authenticate': 'Bearer' },
    });
  }
  expect((await http.post(EVENT, { authorization: 'Bearer old-token', host: 'events.example' })).status).toBe(200);

  const origin = 'https://app.example';
  const allowed = { 'access-control-allow-origin': origin };
  expect(await http.preflight({ origin, ...PREFLIGHT })).toMatchObject({
    status: 204,
    headers: { ...allowed, 'access-control-allow-headers': 'authorization' },
  });
  expect(await http.post(EVENT, { origin })).toMatchObject({ status: 401, headers: allowed });
  expect(await http.post(EVENT, { origin, authorization: 'bearer new-token' })).toMatchObject({
    status: 200,
    headers: allowed,
  });
  const other = { origin, authorization: 'Bearer other-token' };
  expect((await http.send('POST', '/v1/streams/other/events', other, '{"id":1}')).status).toBe(403);
  expect((await http.send('POST', '/v1/streams/off/events', {}, '{"id":1}')).status).toBe(404);
  expect(await recordsOf(s)).toHaveLength(2);

  const { body: document } = await http.send('GET', '/v1/openapi.json');
  expect(Object.keys(document.paths)).toEqual(['/v1/streams/{stream}/events']);
  const { responses } = document.paths['/v1/streams/{stream}/events'].post;
  expect(responses[401].content['application/json'].schema.required).toEqual(
    Object.keys((await http.post(EVENT)).body),
  );
});

test.for([
  [{ ingest: { topic: 'elsewhere' } }, 'the stream does not read the topic elsewhere'],
  [{ topic: undefined, topic_pattern: 'a.*', ingest: { topic: 'a.dlq' } }, 'does not read the topic a.dlq'],
  [{ topic: undefined, topic_pattern: 'a.*', ingest: { tokens: 't' } }, 'needs "topic"'],
  [{ ingest: { origins: 'app.example' } }, 'an origin such as'],
  [{ ingest: { tokens: '' } }, 'a token has'],
] as const)('a config that would lose events or mislead is refused: %j', async ([stream, problem], t) => {
  const s = await Scenario.create(t, { stream, isPrepared: false });
  await expect(s.connect()).rejects.toThrow(problem);
});
