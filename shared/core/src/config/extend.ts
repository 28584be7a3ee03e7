import { isMap, isScalar, isSeq, parseDocument, visit } from 'yaml';
import { UsageError } from './problems.ts';
import { escapeReferences, shieldReferences } from './references.ts';

/** Part of a config, as it would be written. */
export type Section = Record<string, unknown>;

/** A value that is written as a reference to the environment. */
export class Variable {
  constructor(readonly name: string) {}
}

export interface Addition {
  readonly path: readonly string[];
  readonly value: Section;
  readonly comment?: readonly string[];
}

/** Adds sections to a config's text, which keeps its comments and references. One that is there already is `kept`. */
export function extendConfig(
  source: string,
  file: string,
  additions: readonly Addition[],
): { text: string; kept: Addition[] } {
  const { text, restore } = shieldReferences(source);
  const document = parseDocument(text, { prettyErrors: false });
  const isEmpty = (node: unknown): boolean => node == null || (isScalar(node) && node.value === null);
  const isSection = (node: unknown): boolean => isEmpty(node) || isMap(node);
  if (document.errors.length > 0 || !isSection(document.contents) || !isSection(document.get('streams', true))) {
    throw new UsageError(`${file} is there already, and is not a config that can be added to.`);
  }
  if (isEmpty(document.contents)) document.contents = document.createNode({}) as never;

  const kept = additions.filter(({ path }) => !isEmpty(document.getIn(path, true)));
  for (const { path, value, comment = [] } of additions.filter((addition) => !kept.includes(addition))) {
    const node = document.createNode(value, (_, part) => spell(part), { aliasDuplicateObjects: false });
    visit(node, (_, part) => {
      if (isSeq(part)) part.flow = true;
    });
    const lines = comment.flatMap((line) => line.split(/[\r\n]+/));
    if (lines.length > 0) node.commentBefore = lines.map((line) => ` ${line}`).join('\n');
    const parent = path.slice(0, -1);
    if (parent.length > 0 && isEmpty(document.getIn(parent, true))) document.setIn(parent, document.createNode({}));
    document.setIn(path, node);
  }
  const written = restore(document.toString({ lineWidth: 0, flowCollectionPadding: false }), (reference) => reference);
  return { text: source.includes('\r\n') ? written.replace(/\r?\n/g, '\r\n') : written, kept };
}

function spell(value: unknown): unknown {
  if (value instanceof Variable) return `\${${value.name}}`;
  return typeof value === 'string' ? escapeReferences(value) : value;
}
