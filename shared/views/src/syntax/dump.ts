import { Fault } from '@viewgate/core';

/** A line of EXPLAIN QUERY TREE, with the lines indented below it. */
export interface DumpNode {
  /** `FUNCTION`, `JOIN TREE` and so on; empty for a line of PROJECTION COLUMNS. */
  readonly label: string;
  /** A node that is used twice is printed twice, under one id. */
  readonly id?: string;
  /** What follows the id. */
  readonly text: string;
  readonly children: DumpNode[];
}

export interface Dump {
  readonly root: DumpNode;
  readonly byId: ReadonlyMap<string, DumpNode>;
  /** Gives back the names that were set aside. */
  reveal(text: string): string;
}

const LINE = /^([A-Z_]+(?: [A-Z_]+)*)(?: id: (\d+))?(.*)$/s;
/** From Unicode's private use area. */
const STAND_IN = '\uE000';

/** The server prints names unescaped, so those of `names` that could pass for its own layout are set aside first. */
export function readDump(text: string, names: Iterable<string>): Dump {
  const hidden = [...new Set(names)].filter((name) => /\n|: /.test(name)).sort((a, b) => b.length - a.length);
  const safeText = hidden.reduce((rest, name, index) => {
    const literal = name.replace(/[^\w\s]/g, (character) => `\\u${hex(character)}`);
    return rest.replace(new RegExp(`(?<=[ .(])${literal}(?=[ ,)\n]|$)`, 'g'), `${STAND_IN}${index}${STAND_IN}`);
  }, text);

  const top: DumpNode = { label: '', text: '', children: [] };
  const open = [{ node: top, indent: -1 }];
  const byId = new Map<string, DumpNode>();
  for (const line of safeText.split('\n')) {
    const indent = line.search(/[^ ]/);
    if (indent < 0) continue;
    while ((open.at(-1)?.indent ?? -1) >= indent) open.pop();
    const parent = open.at(-1) ?? { node: top, indent: -1 };
    if (parent.node.label === 'PROJECTION COLUMNS') {
      parent.node.children.push({ label: '', text: line.slice(parent.indent + 2), children: [] });
      continue;
    }
    const [, label = '', id, rest = ''] = LINE.exec(line.slice(indent)) ?? [];
    const node = { label, id, text: rest, children: [] };
    parent.node.children.push(node);
    open.push({ node, indent });
    if (id !== undefined && !byId.has(id)) byId.set(id, node);
  }

  const [root, stray] = top.children;
  if (!root || stray) throw unreadable(stray);
  const standIns = new RegExp(`${STAND_IN}(\\d+)${STAND_IN}`, 'g');
  return { root, byId, reveal: (part) => part.replace(standIns, (whole, index) => hidden[Number(index)] ?? whole) };
}

function hex(character: string): string {
  return character.charCodeAt(0).toString(16).padStart(4, '0');
}

export function unreadable(node: DumpNode | undefined): Fault {
  const message = `The server's query tree has a part that viewgate cannot read: ${node?.label || 'nothing'}.`;
  return new Fault('setup', 'query-tree-unreadable', message, 'Report it, with the view and the server version.');
}

export function section(node: DumpNode, label: string): DumpNode | undefined {
  return node.children.find((child) => child.label === label);
}

/** The nodes of a section, with lists opened. */
export function itemsOf(node: DumpNode, label: string): DumpNode[] {
  const open = (item: DumpNode): DumpNode[] => (item.label === 'LIST' ? item.children.flatMap(open) : [item]);
  return section(node, label)?.children.flatMap(open) ?? [];
}
