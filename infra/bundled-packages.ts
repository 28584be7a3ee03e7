// The package holds its JavaScript dependencies, so that it runs exactly the versions that were tested.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Metafile } from 'esbuild';

interface Manifest {
  readonly name: string;
  readonly version: string;
  readonly license?: string;
  readonly workspaces?: readonly string[];
  readonly dependencies?: Readonly<Record<string, string>>;
}

export function manifestIn(directory: string): Manifest {
  return JSON.parse(readFileSync(join(directory, 'package.json'), 'utf8'));
}

/** The directories of the third-party packages that the builds read. */
export function bundledPackages(root: string, builds: readonly Metafile[]): string[] {
  const inputs = builds.flatMap(({ inputs }) => Object.keys(inputs));
  const directories = inputs.flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []);
  return [...new Set(directories)].sort().map((directory) => join(root, directory));
}

/** What a bundle cannot hold is installed beside it, by the root's `dependencies`: all of that, and nothing else. */
export function dependencyProblems(root: string, { inputs }: Metafile): string[] {
  const installed = manifestIn(root).dependencies ?? {};
  const problems = new Set<string>();
  const unused = new Set(Object.keys(installed));
  for (const [file, { imports }] of Object.entries(inputs)) {
    for (const name of Object.keys(installed)) {
      if (!imports.some(({ path, external }) => external && `${path}/`.startsWith(`${name}/`))) continue;
      unused.delete(name);
      if (file.includes('node_modules/')) continue;
      const workspace = join(...file.split('/', 2));
      if (manifestIn(join(root, workspace)).dependencies?.[name] !== installed[name]) {
        problems.add(`${workspace} and the root package.json must ask for the same version of ${name}`);
      }
    }
  }
  for (const name of unused) problems.add(`Nothing imports ${name}: remove it from the root's "dependencies"`);
  for (const directory of bundledPackages(root, [{ inputs, outputs: {} }])) {
    if (readdirSync(directory, { recursive: true, encoding: 'utf8' }).some((file) => /\.(node|wasm)$/.test(file))) {
      problems.add(`${manifestIn(directory).name} is not plain JavaScript: add it to the root's "dependencies"`);
    }
  }
  return [...problems];
}

/** Their licences ask that these travel with every copy. */
export function licenceNotices(directories: readonly string[]): string {
  const notices = directories.map((directory) => {
    const { name, version, license = 'see below' } = manifestIn(directory);
    const texts = readdirSync(directory, { withFileTypes: true })
      .filter((entry) => entry.isFile() && /^(licen[cs]e|notice|copying)/i.test(entry.name))
      .map((entry) => readFileSync(join(directory, entry.name), 'utf8').trim());
    return [`${name} ${version} (${license})`, ...texts].join('\n\n');
  });
  return `${['viewgate contains these packages.', ...new Set(notices)].join(`\n\n${'-'.repeat(80)}\n`)}\n`;
}
