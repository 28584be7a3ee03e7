import { readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { type Document, isMap, isNode, isScalar, LineCounter, parseDocument, visit } from 'yaml';
import { messageOf } from '../fault.ts';
import { textOf } from '../text.ts';
import { anchorFiles } from './anchor.ts';
import { type ConfigPath, type ConfigProblem, problemsOf, UsageError, wordIssue } from './problems.ts';
import { type Shielded, shieldReferences } from './references.ts';
import { conflictsOf, resolveConfig } from './resolve.ts';
import { type Config, configSchema } from './schema.ts';

type Environment = Readonly<Record<string, string | undefined>>;

export async function loadConfig(file: string, environment: Environment = process.env): Promise<Config> {
  const bytes = await readFile(file).catch((error: unknown) => {
    throw new UsageError(
      `Cannot read the config: ${messageOf(error)}. Name it with -c FILE, or write one with \`viewgate init\`.`,
    );
  });
  return parseConfig(textOf(bytes, file), file, environment);
}

/** Throws one `UsageError` that lists every problem, each with its place. */
export function parseConfig(source: string, file: string, environment: Environment): Config {
  const lineCounter = new LineCounter();
  const place = (offset: number): string => {
    const { line, col } = lineCounter.linePos(offset);
    return `${file}:${line}:${col}`;
  };

  // Text pasted from a web page has these, and YAML would take them for letters.
  const pasted = source.split('\n').findIndex((line) => /^[ -]*([\w.-]+: *)?\u00a0/.test(line));
  if (pasted >= 0) throw new UsageError(`${file}:${pasted + 1}: this line has a no-break space: type a plain one`);

  // YAML counts a lone carriage return as a line break, but the parser does not.
  const shielded = shieldReferences(source.replace(/\r(?!\n)/g, '\n'));
  // Pretty errors would quote the line, and with it perhaps a password.
  const document = parseDocument(shielded.text, { lineCounter, merge: true, prettyErrors: false });
  // Some plain messages quote a part of it too.
  const isSecret = (offset: number): boolean =>
    SECRET_LINE.test(shielded.text.split('\n')[lineCounter.linePos(offset).line - 1] ?? '');
  const failures = [
    ...document.errors.map(
      ({ pos: [offset], code, message }) =>
        `${place(offset)}: ${isSecret(offset) && !LAYOUT_ERRORS.includes(code) ? NOT_YAML : message}`,
    ),
    // Such as an unknown tag, which would leave `!secret` empty.
    ...document.warnings.map((warning) => `${place(warning.pos[0])}: ${QUOTE_IT}`),
  ];
  if (failures.length === 0) {
    normalize(document, shielded, environment, (offset, message) => failures.push(`${place(offset)}: ${message}`));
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

const NOT_YAML = 'this line is not valid YAML: check its indentation, and put its value in single quotes';
const BARE_WORD = 'expected a key, a colon, a space and a value; put a value that has a comma in quotes';
const SECRET_LINE = /password|secret|token|key|:\/\/.*@/i;
const SECRET_KEY = /^(\w*password|\w*secret|token)$/;
/** Their messages never quote the file. */
const LAYOUT_ERRORS = ['DUPLICATE_KEY', 'TAB_AS_INDENT', 'BAD_INDENT'];

function normalize(
  document: Document,
  { restore }: Shielded,
  environment: Environment,
  fail: (offset: number, message: string) => void,
): void {
  visit(document, {
    Alias: (_, alias) => void (alias.resolve(document) ?? fail(alias.range?.[0] ?? 0, QUOTE_IT)),
    Pair: (_, { key, value }) => {
      // Such as the rest of a password in `{ password: ab,cd }`, which must not be shown as an unknown key.
      if (value === null && isNode(key)) fail(key.range?.[0] ?? 0, BARE_WORD);
      if (!isScalar(value)) return undefined;
      // A key with nothing after it, as when its entries are commented out, is a key left out.
      if (value.source === '' && value.value === null) {
        if (value.anchor) fail(value.range?.[0] ?? 0, QUOTE_IT);
        return visit.REMOVE;
      }
      if (isScalar(key) && SECRET_KEY.test(String(key.value)) && value.value !== null) value.value = value.source;
      return undefined;
    },
    Scalar: (_, scalar) => {
      // A name such as 007 or an id of 20 digits must not pass through a float.
      if (typeof scalar.value === 'number' && /^(0\d+|\d{16,})$/.test(scalar.source ?? ''))
        scalar.value = scalar.source;
      if (typeof scalar.value !== 'string') return;
      scalar.value = restore(scalar.value, (reference) => {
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
