// Checks that declared dependencies run one way. Biome checks that sources import only what their package declares.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

interface Workspace {
  readonly name: string;
  readonly directory: string;
  readonly dependencies?: Record<string, string>;
}

/** A package may depend on its own layer and on those before it. */
const LAYERS = ['shared/core/', 'shared/', 'services/', 'infra/'];

function readWorkspaces(): Workspace[] {
  return ['shared', 'services', 'infra']
    .flatMap((parent) => readdirSync(parent).map((name) => `${parent}/${name}`))
    .filter((directory) => existsSync(join(directory, 'package.json')))
    .map((directory) => ({ ...JSON.parse(readFileSync(join(directory, 'package.json'), 'utf8')), directory }));
}

const workspaces = readWorkspaces();

function layerOf({ directory }: Workspace): number {
  return LAYERS.findIndex((prefix) => `${directory}/`.startsWith(prefix));
}

function dependenciesOf({ dependencies = {} }: Workspace): Workspace[] {
  return workspaces.filter(({ name }) => name in dependencies);
}

function reaches(from: Workspace, to: Workspace): boolean {
  const reached = new Set([from]);
  for (const workspace of reached) for (const next of dependenciesOf(workspace)) reached.add(next);
  return reached.has(to);
}

function problemWith(user: Workspace, used: Workspace): string[] {
  const edge = `${user.directory} depends on ${used.directory}`;
  if (layerOf(used) > layerOf(user)) return [`${edge}, but imports run from services to shared to core`];
  return reaches(used, user) ? [`${edge}, which depends on it in turn`] : [];
}

const problems = workspaces.flatMap((user) => dependenciesOf(user).flatMap((used) => problemWith(user, used)));
for (const problem of problems) console.error(problem);
process.exitCode = problems.length > 0 ? 1 : 0;
