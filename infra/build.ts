import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build, type OnResolveArgs, type OnResolveResult } from 'esbuild';

const ROOT = fileURLToPath(new URL('..', import.meta.url));

/** Node will look for a package from dist/, so it must be the copy at the root that the workspace means. */
function leaveExternal({ path, resolveDir }: OnResolveArgs): OnResolveResult | undefined {
  if (path.startsWith('@viewgate/')) return undefined;
  const workspace = join(...relative(ROOT, resolveDir).split('/', 2));
  const name = join(...path.split('/', path.startsWith('@') ? 2 : 1));
  return existsSync(join(ROOT, workspace, 'node_modules', name))
    ? { errors: [{ text: `${workspace} has its own copy of ${name}: add that version to the root package.json` }] }
    : { external: true };
}

// With no arguments, the product. Tests bundle a program that they start often in the same way: build.ts NAME ENTRY OUTDIR.
const [name = 'viewgate', entry = './services/cli/src/main.ts', outdir = 'dist'] = process.argv.slice(2);

await rm(join(ROOT, outdir), { recursive: true, force: true });
await build({
  absWorkingDir: ROOT,
  entryPoints: { [name]: entry },
  outdir,
  bundle: true,
  // A subcommand that is imported lazily loads only the packages that it needs.
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  sourcemap: true,
  logLevel: 'warning',
  plugins: [{ name: 'third-party', setup: ({ onResolve }) => onResolve({ filter: /^[^./]/ }, leaveExternal) }],
}).catch(() => process.exit(1)); // esbuild has printed the errors
