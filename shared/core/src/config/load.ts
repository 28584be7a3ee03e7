import { readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { type Document, isMap, isNode, isScalar, LineCounter, parseDocument, visit } from 'yaml';
import { messageOf } from '../fault.ts';
import { anchorFiles } from './anchor.ts';
import { type ConfigPath, type ConfigProblem, problemsOf, UsageError, wordIssue } from './problems.ts';
import { conflictsOf, resolveConfig } from './resolve.ts';
import { type Config, configSchema } from './schema.ts';

type Environment = Readonly<Record<string, string | undefined>>;

export async function loadConfig(file: string, environment: Environment = process.env): Promise<Config> {
  const source = await readFile(file, 'utf8').catch((error: unknown) => {
    throw new UsageError(`Cannot read the config: ${messageOf(error)}. Name the file with -c FILE.`);
  });
  return parseConfig(source, file, environment);
}

/** Throws one `UsageError` that lists every problem, each with its place. */
export function parseConfig(source: string, file: string, environment: Environment): Config {
  const lineCounter = new LineCounter();
  const place = (offset: number): string => {
    const { line, col } = lineCounter.linePos(offset);
    return `${file}:${line}:${col}`;
  };

  const references: string[] = [];
  // Stand-ins keep `[${BROKER}]` valid YAML, and keep what a variable holds from being read as YAML.
  const shielded = source.replace(
    /\$?\$\{[A-Za-z_]\w*(?::-[^}\n]*)?\}/g,
    (reference) => `${String(references.push(reference) - 1).padStart(reference.length - 1, STAND_IN)}${STAND_IN}`,
  );
  // Pretty errors would quote the line, and with it perhaps a password.
  const document = parseDocument(shielded, { lineCounter, merge: true, prettyErrors: false });
  const failures = [
    ...document.errors.map((error) => `${place(error.pos[0])}: ${error.message}`),
    // Such as an unknown tag, which would leave `!secret` empty.
    ...document.warnings.map((warning) => `${place(warning.pos[0])}: ${QUOTE_IT}`),
  ];
  if (failures.length === 0) {
    normalize(document, references, environment, (offset, message) => failures.push(`${place(offset)}: ${message}`));
  }
  if (failures.length > 0) throw new UsageError(failures.join('\n'));

  const refuse = (problems: readonly ConfigProblem[]): never => {
    const lines = problems.map(
      ({ path, message }) => `${place(offsetOf(document, path))}: ${path.join('.') || 'the config'}: ${message}`,
    );
    throw new UsageError(lines.join('\n'));
  };
  const parsed = configSchema.safeParse(anchorFiles(plainValue(document, file) ?? {}, dirname(file)), {
    error: wordIssue,
  });
  if (!parsed.success) return refuse(problemsOf(parsed.error));
  const config = resolveConfig(parsed.data, dirname(file));
  const conflicts = conflictsOf(config);
  return conflicts.length > 0 ? refuse(conflicts) : config;
}

/** It does not repeat the value, which may be a password. */
const QUOTE_IT = 'YAML gives the first character of this value a meaning: put the value in quotes';

/** From Unicode's private use area, so that no real config holds it. */
const STAND_IN = '\uE000';

function normalize(
  document: Document,
  references: readonly string[],
  environment: Environment,
  fail: (offset: number, message: string) => void,
): void {
  visit(document, {
    Alias: (_, alias) => void (alias.resolve(document) ?? fail(alias.range?.[0] ?? 0, QUOTE_IT)),
    // A key with nothing after it, as when its entries are commented out, is a key left out.
    Pair: (_, pair) =>
      isScalar(pair.value) && pair.value.source === '' && pair.value.value === null ? visit.REMOVE : undefined,
    Scalar: (_, scalar) => {
      // A password of 007 or an id of 20 digits must not pass through a float.
      if (typeof scalar.value === 'number' && /^(0\d+|\d{16,})$/.test(scalar.source ?? ''))
        scalar.value = scalar.source;
      if (typeof scalar.value !== 'string') return;
      scalar.value = scalar.value.replace(new RegExp(`${STAND_IN}+(\\d+)${STAND_IN}`, 'g'), (_match, index: string) => {
        const reference = references[Number(index)] ?? '';
        if (reference.startsWith('$$')) return reference.slice(1);
        const [name = '', fallback] = reference.slice(2, -1).split(/:-(.*)/);
        const value = environment[name] || (fallback ?? environment[name]);
        if (value === undefined) fail(scalar.range?.[0] ?? 0, `the environment variable ${name} is not set`);
        return value ?? '';
      });
    },
  });
}

function plainValue(document: Document, file: string): unknown {
  try {
    return document.toJS();
  } catch (error) {
    throw new UsageError(`${file}: ${messageOf(error)}`);
  }
}

/** The place of the key at `path`, or of the nearest key above it. */
function offsetOf(document: Document, path: ConfigPath): number {
  if (path.length === 0) return 0;
  const parent = document.getIn(path.slice(0, -1), true);
  const node = isMap(parent)
    ? parent.items.find((pair) => isScalar(pair.key) && String(pair.key.value) === path.at(-1))?.key
    : document.getIn(path, true);
  return isNode(node) && node.range ? node.range[0] : offsetOf(document, path.slice(0, -1));
}
