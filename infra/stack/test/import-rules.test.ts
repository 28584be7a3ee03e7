import { cp, mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';

type Packages = Record<string, { needs?: string[]; imports?: string }>;

/** What the project's two import checks print about a workspace of these packages, if they fail it. */
async function complaintsAbout(packages: Packages): Promise<string> {
  const cwd = await mkdtemp(join(tmpdir(), 'viewgate-imports-'));
  onTestFinished(() => rm(cwd, { recursive: true }));
  for (const file of ['biome.json', '.gitignore', 'package.json']) await cp(file, join(cwd, file));
  for (const layer of ['shared', 'services', 'infra']) await mkdir(join(cwd, layer));
  for (const [directory, { needs = [], imports = 'node:fs' }] of Object.entries(packages)) {
    const dependencies = Object.fromEntries(needs.map((name) => [name, '*']));
    const name = `@viewgate/${directory.split('/')[1]}`;
    await mkdir(join(cwd, directory, 'src'), { recursive: true });
    await writeFile(join(cwd, directory, 'package.json'), JSON.stringify({ name, dependencies }));
    await writeFile(join(cwd, directory, 'src/index.ts'), `import { thing } from '${imports}';\nthing();\n`);
  }
  const run = execa({ cwd, reject: false, all: true });
  const results = await Promise.all([
    run`${resolve('node_modules/.bin/biome')} lint .`,
    run`${resolve('node_modules/.bin/tsx')} ${resolve('infra/check-imports.ts')}`,
  ]);
  return results.map(({ failed, all }) => (failed ? `failed: ${all}` : '')).join('');
}

test('imports that run one way pass', async () => {
  const complaints = await complaintsAbout({
    'shared/core': {},
    'shared/kafka': { needs: ['@viewgate/core', 'kafkajs'], imports: 'kafkajs/src/index.js' },
    'shared/clickhouse': { needs: ['@clickhouse/client'], imports: '@clickhouse/client' },
    'services/cli': { needs: ['@viewgate/kafka'], imports: '@viewgate/kafka' },
  });
  expect(complaints).toBe('');
});

test.each<[string, Packages]>([
  ['shared/a depends on services/b', { 'shared/a': { needs: ['@viewgate/b'] }, 'services/b': {} }],
  ['shared/core depends on shared/a', { 'shared/core': { needs: ['@viewgate/a'] }, 'shared/a': {} }],
  ['depends on it in turn', { 'shared/a': { needs: ['@viewgate/b'] }, 'shared/b': { needs: ['@viewgate/a'] } }],
  ['noUndeclaredDependencies', { 'shared/a': { imports: '@viewgate/b' }, 'shared/b': {} }],
  ['by its name', { 'shared/a': { imports: '../../../services/b/src/index.ts' } }],
  ['by its name', { 'shared/kafka': { imports: '../../b/src/index.ts' } }],
  ['Only shared/kafka', { 'shared/clickhouse': { needs: ['kafkajs'], imports: 'kafkajs/src/index.js' } }],
  ['Only shared/clickhouse', { 'services/a': { needs: ['@clickhouse/client'], imports: '@clickhouse/client' } }],
])('the checks fail with "%s"', async (complaint, packages) => {
  expect(await complaintsAbout(packages)).toContain(complaint);
});
