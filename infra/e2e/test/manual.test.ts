import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { configSchema, parseConfig } from '@viewgate/core';
import { freePort } from '@viewgate/stack';
import { eventually, stackAddresses } from '@viewgate/stack/testing';
import { execa } from 'execa';
import Slugger from 'github-slugger';
import { marked } from 'marked';
import { describe, expect, test } from 'vitest';
import { parse, parseAllDocuments, stringify } from 'yaml';
import { Scenario } from '../src/scenario.ts';

const ROOT = fileURLToPath(new URL('../../..', import.meta.url));
const read = (file) => readFileSync(join(ROOT, file), 'utf8');
const PAGES = ['README.md', 'CHANGELOG.md', ...readdirSync(join(ROOT, 'docs')).map((name) => `docs/${name}`)].filter(
  (file) => file.endsWith('.md'),
);

function tokensOf(page, ...types) {
  const found = [];
  marked.walkTokens(marked.lexer(read(page)), (token) => void (types.includes(token.type) && found.push(token)));
  return found;
}
const blocksOf = (page, language) =>
  tokensOf(page, 'code').flatMap(({ lang, text }) => (lang === language ? text : []));

test('every relative link leads to a file, and to a heading that is there', () => {
  const anchorsOf = (page) => {
    const slugger = new Slugger();
    return tokensOf(page, 'heading').map(({ text }) => slugger.slug(text.replace(/\]\(.*?\)/g, '')));
  };
  const links = PAGES.flatMap((page) => tokensOf(page, 'link', 'image').map(({ href }) => [page, href]));
  const broken = links.filter(([page, href]) => {
    if (URL.canParse(href)) return false;
    const [path, anchor] = decodeURI(href).split('#');
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor));
  });
  expect(links.length).toBeGreaterThan(50);
  expect(broken).toEqual([]);
});

describe('a config in the manual loads', () => {
  const standInFor = (name) => (/URL/.test(name) ? 'https://host' : /BROKER/.test(name) ? 'host:1' : 'x');
  const filled = (text) =>
    text.replace(/\$\{(\w+)(?::-([^}]*))?\}/g, (_, name, fallback) => fallback || standInFor(name));

  /** A fragment has keys of the top, or else keys of a stream. */
  function whole(text) {
    const given = parse(filled(text), (key, value) => (key === 'tls' ? withoutFiles(value) : value));
    const isTop = Object.keys(given).some((key) => key in configSchema.shape);
    const { streams = { main: isTop ? {} : given }, ...top } = isTop ? given : {};
    const withStream = (stream) => ({ ...(stream.topic_pattern ? {} : { topic: 't' }), table: 't', ...stream });
    return stringify({
      schema_registry: { url: 'https://host' },
      ...top,
      kafka: { brokers: 'host:1', ...top.kafka },
      clickhouse: { ...(top.clickhouse?.shards ? {} : { url: 'https://host' }), ...top.clickhouse },
      streams: Object.fromEntries(Object.entries(streams).map(([name, stream]) => [name, withStream(stream)])),
    });
  }

  /** The loader would open the certificates that an example names. */
  function withoutFiles(tls) {
    if (typeof tls !== 'object') return tls;
    const { ca, cert, key, ...rest } = tls;
    return rest;
  }

  const examples = PAGES.flatMap((page) =>
    blocksOf(page, 'yaml').map((text, at) => [`${page}, example ${at + 1}`, text]),
  );
  // Prometheus's and Kubernetes's own files are YAML too.
  test.each(examples.filter(([, text]) => !/^(apiVersion|scrape_configs):/m.test(text)))('%s', (name, text) => {
    expect(parseConfig(whole(text), name, {}).streams).not.toEqual([]);
  });

  test.each([
    ['compose', read('infra/deploy/compose/viewgate.yaml')],
    ['Kubernetes', parseAllDocuments(read('infra/deploy/kubernetes.yaml'))[0].getIn(['data', 'viewgate.yaml'])],
  ])('the one for %s, with the tokens that it needs off loopback', (name, text) => {
    expect(parseConfig(filled(text), name, {})).toMatchObject({
      http: { host: '0.0.0.0', tokens: ['x'] },
      streams: [{ ingest: { tokens: ['x'] } }],
    });
  });
});

test("the README's commands work on its config", async (t) => {
  const [{ brokers, clickhouse }, port] = [stackAddresses(), await freePort()];
  const s = await Scenario.create(t, { isPrepared: false });
  const here = (text) =>
    text
      .replaceAll('127.0.0.1:9092', brokers.join())
      .replaceAll('http://127.0.0.1:8123', clickhouse)
      .replace(/(localhost|127\.0\.0\.1):8080/g, `127.0.0.1:${port}`)
      .replaceAll('api-requests', `${s.db.name}.api-requests`)
      .replace(/\banalytics\b/g, s.db.name);
  await s.sql(here(read('infra/deploy/compose/tables.sql')));
  await s.kafka.createTopic(here('api-requests'));
  const config = parse(here(blocksOf('README.md', 'yaml').find((text) => text.includes('streams:'))));
  await writeFile(s.configFile, stringify({ ...config, kafka: { ...config.kafka, group: s.topic }, http: { port } }));

  const lines = blocksOf('README.md', 'sh').flatMap((text) => text.replaceAll('\\\n', '').split('\n'));
  const commands = lines
    .map((line) => line.replace(/^npx /, '').replace(/\s+#.*/, ''))
    .filter((line) => /^(viewgate|curl) /.test(line));
  let gateway;
  for (const command of commands) {
    const [, name] = command.split(' ');
    // Conversions have tests of their own.
    if (/--from-/.test(command)) continue;
    const cwd = name === 'init' ? join(s.directory, `init-${commands.indexOf(command)}`) : s.directory;
    await mkdir(cwd, { recursive: true });
    const more = { prepare: ' --yes', init: ` --database ${s.db.name}` }[name] ?? '';
    const line = here(command)
      .replace(/^viewgate/, '"$NODE" "$CLI"')
      .replace(/^curl/, 'curl --fail-with-body --noproxy "*"');
    const env = { NODE: process.execPath, CLI: join(ROOT, 'dist/viewgate.js') };
    const running = execa('sh', ['-c', `exec ${line}${more}`], { cwd, env, reject: false, all: true });
    if (name === 'run') {
      gateway = running;
      t.onTestFinished(() => void running.kill('SIGKILL'));
      await eventually(async () => expect((await fetch(`http://127.0.0.1:${port}/readyz`)).status).toBe(200));
    } else {
      const { exitCode, all } = await running;
      // Before `prepare`, `check` finds that the tables need it.
      const isFinding = name === 'check' && all.includes('`viewgate prepare` does this');
      expect(exitCode, `${command}\n${all}`).toBe(isFinding ? 1 : 0);
    }
  }
  await eventually(async () => expect(await s.column('SELECT sum(requests) FROM route_totals')).not.toEqual([0]));
  gateway.kill('SIGTERM');
  expect(await gateway).toMatchObject({ exitCode: 0 });
});
