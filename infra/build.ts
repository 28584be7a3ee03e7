import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { buildPage } from './build-page.ts';
import { bundledPackages, dependencyProblems, licenceNotices, manifestIn } from './bundled-packages.ts';
import { encloseHotChunks } from './enclose-chunks.ts';

const ROOT = fileURLToPath(new URL('..', import.meta.url));

// With no arguments, the product. Tests bundle a program that they start often in the same way: build.ts NAME ENTRY OUTDIR.
const [name = 'viewgate', entry = './services/cli/src/main.ts', outdir = 'dist'] = process.argv.slice(2);

// The first `npx viewgate` in a clone links the clone and prepares it again, perhaps under a gateway that is running.
const { npm_command, npm_lifecycle_event } = process.env;
if (npm_command === 'exec' && npm_lifecycle_event === 'prepare' && existsSync(join(ROOT, outdir))) process.exit(0);

await rm(join(ROOT, outdir), { recursive: true, force: true });
const { metafile } = await build({
  absWorkingDir: ROOT,
  entryPoints: { [name]: entry },
  outdir,
  bundle: true,
  external: Object.keys(manifestIn(ROOT).dependencies ?? {}),
  // A subcommand that is imported lazily loads only the packages that it needs.
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  // CommonJS packages require Node's own modules.
  banner: {
    js: "import { createRequire as _requireAt } from 'node:module'; const require = _requireAt(import.meta.url);",
  },
  sourcemap: true,
  sourcesContent: false,
  metafile: true,
  logLevel: 'warning',
}).catch(() => process.exit(1)); // esbuild has printed the errors

if (name === 'viewgate') {
  await encloseHotChunks(ROOT, metafile);
  const schema = execFileSync(process.execPath, [join(ROOT, outdir, 'viewgate.js'), 'schema']);
  await writeFile(join(ROOT, outdir, 'viewgate.schema.json'), schema);
  const problems = dependencyProblems(ROOT, metafile);
  for (const problem of problems) console.error(problem);
  if (problems.length > 0) process.exit(1);
  const page = await buildPage(ROOT, join(outdir, 'console'));
  const notices = licenceNotices(bundledPackages(ROOT, [metafile, page]));
  await writeFile(join(ROOT, outdir, 'THIRD-PARTY-NOTICES.txt'), notices);
}
