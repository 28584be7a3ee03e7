// V8 assumes that a module's variables and imports can change, and checks each constant and helper at every use. It folds
// those of a function. So the bundle's chunks that hold the decoder get one around them, which saves a tenth of its time.
import { readFile, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Metafile } from 'esbuild';

const HOT_SOURCES = 'shared/columns/src/';
const IMPORT = /^import (?:(\{[\w$,\s]*\}|[\w$ *]+) from )?"([^"]+)";$/gm;
const EXPORTS = /^export (\{[\w$,\s]*\});$/m;
/** An enclosed chunk's exports are copied once, so none may be set later. */
const LIVE_BINDING = /^export (?:let|var) |\b__esm\(/m;

export async function encloseHotChunks(root: string, { outputs }: Metafile): Promise<void> {
  const hot = Object.entries(outputs).filter(([, { inputs }]) =>
    Object.keys(inputs).some((input) => input.startsWith(HOT_SOURCES)),
  );
  const paths = new Set(hot.map(([file]) => `./${basename(file)}`));
  for (const [file, { inputs }] of hot) {
    for (const source of [file, ...Object.keys(inputs).filter((input) => !input.includes('node_modules/'))]) {
      if (LIVE_BINDING.test(await readFile(join(root, source), 'utf8')))
        throw new Error(`${source} exports a variable that is set later, which ${file} could not pass on`);
    }
    await writeFile(join(root, file), enclose(await readFile(join(root, file), 'utf8'), paths));
  }
}

/** What it imports from the `enclosed` chunks becomes its parameters. Every line keeps its number, for the source map. */
function enclose(chunk: string, enclosed: ReadonlySet<string>): string {
  const imports: string[] = [];
  const parameters: string[] = [];
  const [banner, ...lines] = chunk
    .replace(IMPORT, (statement, names: string | undefined, path: string) => {
      imports.push(statement.replaceAll('\n', ' '));
      if (enclosed.has(path)) parameters.push(...namesIn(names).map(({ after }) => after));
      return statement.replace(/.+/g, '');
    })
    .split('\n');
  const exported = namesIn(EXPORTS.exec(chunk)?.[1]);
  if (exported.length === 0) throw new Error('A chunk to be enclosed does not end with its exports');
  const exports = `export { ${exported.map(({ after }, i) => `$${i} as ${after}`).join()} };`;
  const opening = `const [${exported.map((_, i) => `$${i}`).join()}] = await (async (${parameters.join()}) => {`;
  const closing = `return [${exported.map(({ before }) => before).join()}]; })(${parameters.join()}); ${exports}`;
  return `${banner} ${imports.join(' ')} ${opening}\n${lines.join('\n').replace(EXPORTS, () => closing)}`;
}

/** Each as it is called on either side of an `as`. */
function namesIn(braces = ''): { before: string; after: string }[] {
  return Array.from(braces.matchAll(/([\w$]+)(?: as ([\w$]+))?/g), ([, before = '', after = before]) => ({
    before,
    after,
  }));
}
