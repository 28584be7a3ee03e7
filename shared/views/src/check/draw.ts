import type { Graph, Table, View } from '@viewgate/clickhouse';
import type { StreamConfig } from '@viewgate/core';
import type { Checked } from './check.ts';
import { writesOf } from './writes.ts';

type Graphs = Checked['graphs'];

interface Branch {
  readonly text: string;
  readonly below: readonly Branch[];
}

function topicOf(stream: StreamConfig): string {
  return stream.topic ? `topic ${stream.topic.join(', ')}` : `topics ${stream.topic_pattern?.source}`;
}

function conditionOf({ when }: StreamConfig['routes'][number]): string {
  const words = Object.entries(when).filter(([, value]) => value !== undefined);
  return words.map(([key, value]) => `${key} ${typeof value === 'string' ? value : JSON.stringify(value)}`).join(' ');
}

/** How records reach a table; nothing for the only table of a stream. */
function routesTo(table: string | undefined, stream: StreamConfig): string {
  const conditions = stream.routes.filter((route) => route.table === table).map(conditionOf);
  const rest = table === stream.table && stream.routes.length > 0 ? ['the rest'] : [];
  return [...conditions, ...rest].join(', or ');
}

function costOf(graph: Graph): string {
  const writes = writesOf(graph);
  return `${writes} ${writes === 1 ? 'write' : 'writes'} an insert`;
}

const describe = ({ name, engine }: Table): string => `${name} (${engine})`;

/** One line a topic, table or view. */
export function drawTree(graphs: Graphs): string[] {
  const tableBranch = ({ graph, stream }: Graphs[number]): Branch => {
    const drawn = new Set<View>();
    const viewBranch = (view: View): Branch => {
      const text = `${view.name} → ${describe(view.target)}`;
      if (drawn.has(view)) return { text: `${text}, as above`, below: [] };
      drawn.add(view);
      return { text, below: view.children.map(viewBranch) };
    };
    const route = stream && routesTo(graph.root.name, stream);
    const text = `${route ? `${route} → ` : ''}${describe(graph.root)}: ${costOf(graph)}`;
    return { text, below: graph.children.map(viewBranch) };
  };
  const tops = [...new Set(graphs.map(({ stream }) => stream))].flatMap((stream) => {
    const below = graphs.filter((entry) => entry.stream === stream).map(tableBranch);
    if (!stream) return below;
    const dropped = routesTo(undefined, stream);
    if (dropped) below.push({ text: `${dropped} → dropped`, below: [] });
    return { text: `stream ${stream.name}: ${topicOf(stream)}`, below };
  });
  return tops.flatMap((top) => linesOf(top, '', ''));
}

function linesOf({ text, below }: Branch, lead: string, indent: string): string[] {
  const inner = below.flatMap((branch, at) =>
    at === below.length - 1
      ? linesOf(branch, `${indent}└─ `, `${indent}   `)
      : linesOf(branch, `${indent}├─ `, `${indent}│  `),
  );
  return [lead + text.replaceAll('\n', '\\n'), ...inner];
}

/** Nodes get ids of their own, and in labels all that Mermaid, Markdown or HTML could act on becomes an entity. */
export function drawMermaid(graphs: Graphs): string[] {
  const lines = new Set(['flowchart LR']);
  const ids = new Map<string, string>();
  const label = (...rows: string[]): string => {
    const escaped = rows.map((row) => row.replace(/[^\p{L}\p{N} .,_]|\b_|_\b/gu, (mark) => `#${mark.codePointAt(0)};`));
    return `"${escaped.join('<br>')}"`;
  };
  const node = (key: string, shape: string): string => {
    const id = ids.get(key) ?? `n${ids.size}`;
    if (!ids.has(key)) lines.add(`  ${id}${shape}`);
    ids.set(key, id);
    return id;
  };
  const tableNode = ({ name, engine }: Table, ...more: string[]): string =>
    node(`table ${name}`, `[(${label(name, engine, ...more)})]`);
  const link = (from: string, to: string, text = ''): void => {
    lines.add(`  ${from} -->${text && `|${label(text)}|`} ${to}`);
  };

  for (const { graph, stream } of graphs) {
    const root = tableNode(graph.root, costOf(graph));
    if (!stream) continue;
    const topic = node(`stream ${stream.name}`, `([${label(topicOf(stream))}])`);
    link(topic, root, routesTo(graph.root.name, stream));
    const dropped = routesTo(undefined, stream);
    if (dropped) link(topic, node('dropped', `((${label('dropped')}))`), dropped);
  }
  for (const { graph } of graphs) {
    for (const [table, views] of [
      [graph.root, graph.children] as const,
      ...graph.views.map((view) => [view.target, view.children] as const),
    ]) {
      for (const view of views) {
        const id = node(`view ${view.name}`, `[${label(view.name)}]`);
        link(tableNode(table), id);
        link(id, tableNode(view.target));
      }
    }
  }
  return [...lines];
}
