import { build, type Metafile } from 'esbuild';

const PAGE = './services/console/page';

/** Bundles the console's page, with its libraries, into `outdir`. */
export async function buildPage(root: string, outdir: string): Promise<Metafile> {
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: { app: `${PAGE}/main.tsx`, index: `${PAGE}/index.html`, icon: `${PAGE}/icon.svg` },
    outdir,
    loader: { '.html': 'copy', '.svg': 'copy' },
    bundle: true,
    minify: true,
    format: 'esm',
    // jsonc-parser's main build loads its parts in a way that a bundler cannot follow.
    mainFields: ['module', 'main'],
    target: ['chrome111', 'firefox121', 'safari16.4'],
    metafile: true,
    logLevel: 'warning',
  });
  return metafile;
}
