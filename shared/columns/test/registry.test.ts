import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { freePort } from '@viewgate/stack';
import { stackAddresses, uniqueName } from '@viewgate/stack/testing';
import { describe, expect, it, onTestFinished } from 'vitest';
import { RegistryClient, type SchemaLookup } from '../src/registry/client.ts';
import { SchemaCache } from '../src/registry/schema-cache.ts';
import { register } from './registry-fixtures.ts';

async function serve(listener: RequestListener) {
  const server = createServer(listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

describe('the client', () => {
  const record = (name: string, ...types: string[]) => ({
    type: 'record',
    name,
    fields: types.map((type, index) => ({ name: `${uniqueName('f')}${index}`, type })),
  });

  it('fetches each reference once, after those that it needs', async () => {
    const base = await register('AVRO', record('Base', 'int'));
    const left = await register('AVRO', record('Left', 'Base'), [base.as('Base')]);
    const top = record('Top', 'Left', 'Base');
    const { id } = await register('AVRO', top, [left.as('Left'), base.as('Base')]);
    const found = await new RegistryClient({ url: `${stackAddresses().registry}/` }).lookUp(id);
    if ('missing' in found) throw new Error(found.missing);
    expect([found.type, JSON.parse(found.text), [...found.references.keys()]]).toEqual(['AVRO', top, ['Base', 'Left']]);
  });

  it('tells an unknown id from a wrong address, though both are a 404', async () => {
    const url = stackAddresses().registry;
    expect(await new RegistryClient({ url }).lookUp(2 ** 31 - 1)).toEqual({
      missing: 'The schema registry has no schema with id 2147483647.',
    });
    for (const wrong of [`${url}/v2`, new URL(url).origin]) {
      await expect(new RegistryClient({ url: wrong }).lookUp(1)).rejects.toMatchObject({ code: 'registry-url' });
    }
  });

  it('names a reference that is gone', async () => {
    const schema = { schema: '"A"', references: [{ name: 'A', subject: 'a', version: 3 }] };
    const url = await serve((request, response) => {
      if (request.url === '/schemas/ids/1') response.end(JSON.stringify(schema));
      else response.writeHead(404).end('{"error_code":40402}');
    });
    expect(await new RegistryClient({ url }).lookUp(1)).toEqual({
      missing: 'Schema 1 refers to version 3 of subject "a", which the registry lacks.',
    });
  });

  it.each([
    [500, '{"error_code":50001}', 'passing', 'registry-unavailable'],
    [503, '{"error_code":40403}', 'passing', 'registry-unavailable'],
    [429, '', 'passing', 'registry-unavailable'],
    [401, '', 'setup', 'registry-denied'],
    [403, '{"error_code":40301}', 'setup', 'registry-denied'],
    [404, '{"error_code":404,"message":"HTTP 404 Not Found"}', 'setup', 'registry-url'],
    [404, '<html>', 'setup', 'registry-url'],
    [200, '<html>', 'setup', 'registry-url'],
  ])('takes status %i with %s for a fault', async (status, body, kind, code) => {
    const url = await serve((_, response) => response.writeHead(status).end(body));
    await expect(new RegistryClient({ url }).lookUp(1)).rejects.toMatchObject({ kind, code });
  });

  it('gives up on a closed port, on silence and on a reply that stops halfway', async () => {
    const urls = [
      `http://127.0.0.1:${await freePort()}`,
      await serve(() => {}),
      await serve((_, response) => response.write('{"schema":')),
    ];
    for (const url of urls) {
      await expect(new RegistryClient({ url }, 100).lookUp(1)).rejects.toMatchObject({ code: 'registry-unavailable' });
    }
  });

  it('sends a login from the config or the URL, and never shows it', async () => {
    const logins: string[] = [];
    const url = await serve((request, response) => {
      logins.push(atob(request.headers.authorization!.replace('Basic ', '')));
      response.writeHead(401).end();
    });
    for (const config of [
      { url, username: 'me', password: 'se@cret' },
      { url: url.replace('//', '//me:se%40cret@') },
    ]) {
      const fault = await new RegistryClient(config).lookUp(1).catch((error) => error);
      expect(fault.message).toBe(`The schema registry at ${url} refused access with status 401.`);
    }
    expect(logins).toEqual(['me:se@cret', 'me:se@cret']);
  });
});

describe('the cache', () => {
  function cacheOf(...ids: number[]) {
    const world = { ids: new Set(ids), requests: 0, now: 0, down: false };
    const lookUp = async (id: number): Promise<SchemaLookup> => {
      world.requests++;
      if (world.down) throw new Error('down');
      return world.ids.has(id) ? { type: 'AVRO', text: '', references: new Map() } : { missing: 'unknown' };
    };
    const cache = new SchemaCache(
      { lookUp },
      (_, id) => ({ id }),
      () => world.now,
    );
    const get = async (id: number) => cache.get(id) ?? cache.load(id).then(() => cache.get(id));
    return { world, get };
  }

  it('asks once for a schema, also when several want it at once, and keeps it through an outage', async () => {
    const { world, get } = cacheOf(1, 2);
    expect(await Promise.all([1, 2, 1, 2].map(get))).toEqual([{ id: 1 }, { id: 2 }, { id: 1 }, { id: 2 }]);
    Object.assign(world, { down: true, now: 1e9 });
    expect([await get(1), world.requests]).toEqual([{ id: 1 }, 2]);
  });

  it('remembers nothing of an outage', async () => {
    const { world, get } = cacheOf(1);
    world.down = true;
    await expect(get(1)).rejects.toThrow('down');
    world.down = false;
    expect(await get(1)).toEqual({ id: 1 });
  });

  it('forgets an unknown id after a minute, and after a second if it is about to be given out', async () => {
    const { world, get } = cacheOf(7);
    for (const id of [7, 8, 5000, 8, 5000]) await get(id);
    expect(world.requests).toBe(3);
    Object.assign(world, { ids: new Set([7, 8, 5000]), now: 1000 });
    expect([await get(8), await get(5000)]).toEqual([{ id: 8 }, 'unknown']);
    world.now = 60_000;
    expect(await get(5000)).toEqual({ id: 5000 });
  });

  it('stops asking in a flood of garbage ids, and still finds new schemas', async () => {
    const { world, get } = cacheOf(100_001, 900_000_000);
    for (let i = 1; i <= 20_000; i++) expect(await get(Math.imul(i, 0x9e3779b1))).toBeTypeOf('string');
    expect(world.requests).toBeLessThan(105);
    expect(await get(100_001)).toEqual({ id: 100_001 });
    world.now = 60_000;
    expect(await get(900_000_000)).toEqual({ id: 900_000_000 });
  });
});
