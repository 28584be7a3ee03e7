import { eventually } from '@viewgate/stack/testing';
import { expect, test } from 'vitest';
import { Scenario } from '../src/scenario.ts';
import { launchChromium } from './browser.ts';
import { run } from './ingest-client.ts';

const view = (id) => `SELECT ${id}(note) AS id FROM src`;
const SQL = `
  CREATE TABLE src (id UInt8, note String) ENGINE = MergeTree ORDER BY id;
  CREATE TABLE out (id UInt32) ENGINE = MergeTree ORDER BY id;
  CREATE MATERIALIZED VIEW out_mv TO out AS ${view('toUInt32')}`;
const MARKUP = '<img src=x onerror=alert(1)>\u202e';
const TOKEN = 'on-call';

test.concurrent('an operator signs in, and by keyboard mends what another process met', {
  timeout: 120_000,
}, async (t) => {
  const s = await Scenario.create(t, { sql: SQL, config: { http: { port: 0, tokens: TOKEN } } });
  await s.send([
    { id: 1, note: '10' },
    { id: 2, note: 'two' },
    { id: 3, note: 'three' },
    { id: 300, note: '40' },
    MARKUP,
  ]);
  const [http, browser] = await Promise.all([run(s, '--only', 'ingest'), launchChromium(), s.start()]);
  t.onTestFinished(() => browser.close());
  const origin = `http://127.0.0.1:${http.port}`;
  const page = await browser.newPage();
  const trouble: string[] = [];
  page.on('pageerror', ({ message }) => trouble.push(message));
  page.on('console', (line) => /Policy|Trusted/.test(line.text()) && trouble.push(line.text()));
  page.on('request', (request) => request.url().startsWith(`${origin}/`) || trouble.push(request.url()));

  /** Only by Tab and Enter, so whatever this reaches a keyboard reaches. */
  const choose = async (name: string | RegExp) => {
    const target = page.getByRole('button', { name, exact: true }).or(page.getByRole('link', { name, exact: true }));
    await target.waitFor();
    for (let tabs = 0; !(await target.evaluate((element) => element.matches(':focus'))); tabs++) {
      expect(tabs).toBeLessThan(60);
      await page.keyboard.press('Tab');
    }
    await page.keyboard.press('Enter');
  };
  const sees = (text: string | RegExp) => page.getByText(text).first().waitFor();
  const finish = async (text: string) => {
    await page.getByRole('dialog').getByText(text).waitFor();
    await page.keyboard.press('Escape');
  };

  expect((await page.goto(origin)).headers()['content-security-policy']).toContain("default-src 'none'");
  for (const [token, text] of [
    ['guess', 'not one of the tokens'],
    [TOKEN, '4 open letters'],
  ]) {
    await page.getByLabel('http.tokens').fill(token);
    await page.keyboard.press('Enter');
    await sees(text);
  }
  await sees('1 member on 1 partition, caught up.');

  await choose(/out_mv.*2 letters: CANNOT_PARSE_TEXT/);
  await choose('See the letters');
  expect(await page.locator('mark').textContent()).toBe('"note": "three"');
  await choose('Dry run all');
  await finish('2 letters would fail again.');
  await s.sql(`ALTER TABLE out_mv MODIFY QUERY ${view('toUInt32OrZero')}`);
  await choose('Replay all…');
  await choose('Replay');
  await finish('Replayed 2 letters.');

  await choose(/The column id could not/);
  await sees('"id": 300');
  await choose('Edit');
  await page.getByRole('textbox').fill('{"id":4,"note":"40"}');
  await choose('Dry run');
  await sees('1 letter would pass now.');
  expect(await s.ids('src')).toEqual([1, 2, 3]);
  await choose('Replay');
  await finish('Replayed 1 letter.');
  expect([await s.ids('src'), await s.ids('out')]).toEqual([
    [1, 2, 3, 4],
    [0, 0, 10, 40],
  ]);

  await page.locator('pre', { hasText: '<img src=x onerror=alert(1)>\\u202e' }).waitFor();
  await choose('Discard all…');
  await choose('Discard');
  await finish('Discarded 1 letter.');
  await sees('No open letters');
  expect(await s.letters()).toEqual([]);

  await choose(/^Findings/);
  await sees('no-fsync');
  await choose('Audit now');
  await sees('4 of 4 rows');

  for (const [verb, done, state] of [
    ['Pause', 'Paused every member.', 'Paused'],
    ['Resume', 'Ended the pause.', 'Running'],
  ]) {
    await choose(`${verb}…`);
    await choose(verb);
    await finish(done);
    await page.getByRole('heading', { name: state, exact: true }).waitFor();
  }
  expect(trouble).toEqual([]);
});

test.concurrent('a caller with no token learns no data and changes nothing', async (t) => {
  const s = await Scenario.create(t, {
    sql: SQL,
    stream: { on_view_error: 'halt' },
    config: { http: { port: 0, tokens: TOKEN } },
  });
  await s.send([{ id: 1, note: 'private' }]);
  const http = await run(s);
  const operator = { authorization: `Bearer ${TOKEN}`, 'content-type': 'application/json' };
  const api = '/v1/admin/streams/main';
  await eventually(async () => {
    expect((await http.send('GET', api, operator)).body.holds[0].message).toContain('private');
  });
  expect(JSON.stringify((await http.send('GET', '/readyz', operator)).body)).toContain('private');
  const probed = await http.send('GET', '/readyz');
  expect([probed.status, probed.body.streams[0].hold]).toEqual([
    503,
    { kind: 'setup', code: 'view-halted', since: expect.any(Number) },
  ]);
  expect((await http.send('GET', '/healthz')).status).toBe(200);

  const reads = ['', '/history', '/check', '/audit', '/causes', '/letters', '/letters/x'].map((path) => api + path);
  for (const path of ['/metrics', '/v1/admin/streams', ...reads])
    expect((await http.send('GET', path)).status).toBe(401);
  for (const job of ['pause', 'resume', 'audit', 'replay', 'discard']) {
    expect((await http.send('POST', `${api}/${job}`)).status).toBe(401);
  }
  for (const [job, body, problem] of [
    ['discard', '{}', '"all": true'],
    ['replay', '{"dry_run":true}', 'dry_run: unknown key; did you mean "dryRun"?'],
    ['replay', '{', 'JSON'],
  ]) {
    const answer = await http.send('POST', `${api}/${job}`, operator, body);
    expect([answer.status, answer.body.message]).toEqual([400, expect.stringContaining(problem)]);
  }
  const form = { ...operator, 'content-type': 'application/x-www-form-urlencoded' };
  expect((await http.send('POST', `${api}/replay`, form, '{"dryRun":true}')).body.message).toContain('curl --json');
  http.child.kill('SIGTERM');
  expect((await http.child).exitCode).toBe(0);
});
