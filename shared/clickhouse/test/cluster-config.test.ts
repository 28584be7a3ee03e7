import { clickHouseSchema } from '@viewgate/core';
import { expect, test } from 'vitest';
import { compresses } from '../src/client.ts';

const [A, B, C] = ['a', 'b', 'c'].map((host) => `https://${host}:8443`);

test.for([
  [{ url: A }, [['a:8443', 1, A]]],
  [{ url: [A, `${B}/`] }, [['a:8443', 1, A, B]]],
  [{ url: `${A}, ${B}` }, [['a:8443', 1, A, B]]],
  [
    { shards: [A, { url: [B, C], name: 2, weight: '0' }] },
    [
      ['a:8443', 1, A],
      ['2', 0, B, C],
    ],
  ],
])('reads the servers of %j', ([given, shards]) => {
  const read = clickHouseSchema.parse(given).shards.map(({ name, weight, urls }) => [name, weight, ...urls]);
  expect(read).toEqual(shards);
});

test.for([
  [{}, 'needs either "url" or "shards"'],
  [{ url: A, shards: [B] }, 'needs either "url" or "shards"'],
  [{ shards: [[A, B], B] }, `has ${B} twice`],
  [{ shards: [A, { url: B, name: 'a:8443' }] }, 'has a:8443 twice'],
  [{ shards: [{ url: A, weight: 0 }] }, 'needs a shard with a weight above 0'],
  [{ url: [A, 'b:8123'] }, 'expected a URL that starts with http:// or https://'],
  [{ url: ['https://u:one@a', 'https://u:two@b'] }, 'must all have the same password'],
  [{ url: 'http://a', tls: { verify: false } }, 'has no effect on a URL that starts with http://'],
])('refuses %j', ([given, message]) => {
  expect(clickHouseSchema.safeParse(given).error?.issues.map((issue) => issue.message)).toEqual([message]);
});

test('requests are compressed off loopback, unless the config says', () => {
  const hosts = ['localhost', '127.0.0.2', '[::1]', '127.example.com', '10.0.0.1'];
  expect(hosts.map((host) => compresses({ url: `http://${host}:8123` }))).toEqual([false, false, false, true, true]);
  expect(compresses({ url: A, compression: false })).toBe(false);
});
