import { getNodePath, type Node, type ParseError, parseTree } from 'jsonc-parser';
import type { LetterDetail } from '../../src/admin/api.ts';

export interface Marks {
  /** Ascending and apart. */
  readonly spans: readonly (readonly [start: number, end: number])[];
  /** ClickHouse names an expression and not a field, so its errors give only a guess. */
  readonly isGuess: boolean;
}

interface Field {
  readonly span: readonly [number, number];
  /** Without array indexes, joined by dots, in lower case. */
  readonly path: string;
  readonly item: number;
  /** Absent for an object or an array. */
  readonly value?: string;
}

type Failure = Pick<LetterDetail['letter'], 'error' | 'items'> & Pick<LetterDetail, 'field'>;

/** Where in a message its error lies. */
export function marksOf(text: string, { error, items, field }: Failure): Marks {
  const byte = /\(at byte (\d+)\)/.exec(error.message)?.[1];
  if (byte !== undefined && error.code === undefined)
    return { spans: characterAt(text, Number(byte) - 1), isGuess: false };
  const fields = fieldsOf(text).filter(({ item }) => !items || item < 0 || items.includes(item));
  const found = error.column === undefined ? suspects(fields, error.message) : named(fields, field ?? error.column);
  let reach = 0;
  const spans = found.flatMap(({ span }) => {
    if (span[0] < reach) return [];
    reach = span[1];
    return [span];
  });
  return { spans, isGuess: error.column === undefined };
}

/** A message that ends too soon has its last character marked. */
function characterAt(text: string, byte: number): Marks['spans'] {
  const before = new TextDecoder('utf-8', { ignoreBOM: true }).decode(new TextEncoder().encode(text).subarray(0, byte));
  const start = Math.min(before.length, text.length - 1);
  return start < 0 ? [] : [[start, start + ((text.codePointAt(start) ?? 0) > 0xffff ? 2 : 1)]];
}

/** In an envelope or an exploded array, the field lies deeper than its name says. */
function named(fields: readonly Field[], name: string | readonly string[]): Field[] {
  const wanted = [name].flat().join('.').toLowerCase();
  const exact = fields.filter(({ path }) => path === wanted);
  return exact.length > 0 ? exact : fields.filter(({ path }) => path.endsWith(`.${wanted}`));
}

/** The fields that the error names, or whose value it quotes; those that meet both tests, if any do. */
function suspects(fields: readonly Field[], message: string): Field[] {
  const columns = message.matchAll(/__table\d+\.(\w+)|(?:Column values:|,) (\w+) = /g);
  const names = new Set(Array.from(columns, ([, read, checked]) => (read ?? checked)?.toLowerCase()));
  const byName = fields.filter(({ path }) => names.has(path.split('.').at(-1)));
  const isQuoted = ({ value }: Field): boolean => Boolean(value) && message.includes(`'${value}'`);
  return [byName.filter(isQuoted), byName, fields.filter(isQuoted)].find(({ length }) => length > 0) ?? [];
}

/** In the order of the text, which is one JSON value or one a line. */
function fieldsOf(text: string): Field[] {
  const whole = treeOf(text);
  if (whole) return fieldsUnder(whole, 0);
  return Array.from(text.matchAll(/[^\r\n]*\S[^\r\n]*/g)).flatMap((line, item) => {
    const tree = treeOf(line[0]);
    return tree ? fieldsUnder(tree, line.index, item) : [];
  });
}

export function treeOf(text: string): Node | undefined {
  const errors: ParseError[] = [];
  try {
    const tree = parseTree(text, errors, { disallowComments: true });
    return errors.length === 0 ? tree : undefined;
  } catch {
    // Nested too deep for the stack.
    return undefined;
  }
}

function fieldsUnder(node: Node, shift: number, line?: number, depth = 0): Field[] {
  const below = depth < 64 ? (node.children ?? []).flatMap((child) => fieldsUnder(child, shift, line, depth + 1)) : [];
  const value = node.type === 'property' ? node.children?.[1] : undefined;
  if (!value) return below;
  const steps = getNodePath(value);
  const field = {
    span: [shift + node.offset, shift + node.offset + node.length] as const,
    path: steps
      .filter((step) => typeof step === 'string')
      .join('.')
      .toLowerCase(),
    item: line ?? steps.find((step) => typeof step === 'number') ?? -1,
    value: value.children ? undefined : String(value.value),
  };
  return [field, ...below];
}
