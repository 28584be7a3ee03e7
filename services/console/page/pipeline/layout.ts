import { Graph, layout } from '@dagrejs/dagre';

export interface Box {
  readonly id: string;
  readonly height: number;
  readonly parents: readonly string[];
}

export interface Arrangement {
  readonly width: number;
  readonly height: number;
  readonly corners: ReadonlyMap<string, { readonly left: number; readonly top: number }>;
  readonly edges: readonly { readonly from: string; readonly to: string; readonly path: string }[];
}

export const BOX_WIDTH = 256;

const WAYS = [
  ['LR', 140],
  ['LR', 56],
  ['TB', 36],
] as const;

/** Left to right if that fits the width, or else top to bottom. Undefined if neither does. */
export function arrange(boxes: readonly Box[], width: number): Arrangement | undefined {
  if (width < 2 * BOX_WIDTH) return undefined;
  for (const [direction, gap] of WAYS) {
    const arrangement = arrangeTowards(direction, gap, boxes);
    if (arrangement.width <= width) return arrangement;
  }
  return undefined;
}

function arrangeTowards(rankdir: 'LR' | 'TB', ranksep: number, boxes: readonly Box[]): Arrangement {
  const isAcross = rankdir === 'LR';
  const graph = new Graph().setGraph({ rankdir, nodesep: 14, ranksep });
  for (const { id, height } of boxes) graph.setNode(id, { width: BOX_WIDTH, height });
  // dagre puts the edge that it got last first.
  for (const { id, parents } of boxes.toReversed()) for (const parent of parents) graph.setEdge(parent, id, {});
  layout(graph);

  /** The middle of the side where edges leave (1) or arrive (-1). */
  const port = (id: string, side: 1 | -1): Point => {
    const { x, y, height } = graph.node(id);
    return isAcross ? { x: x + (side * BOX_WIDTH) / 2, y } : { x, y: y + (side * height) / 2 };
  };
  const curve = (a: Point, b: Point): string => {
    const [x, y] = [(a.x + b.x) / 2, (a.y + b.y) / 2];
    return isAcross ? `C${x},${a.y} ${x},${b.y} ${b.x},${b.y}` : `C${a.x},${y} ${b.x},${y} ${b.x},${b.y}`;
  };
  const edges = graph.edges().map(({ v: from, w: to }) => {
    // An edge that passes other boxes keeps to the lane that the layout left for it.
    const lane: Point[] = graph.edge(from, to).points.slice(1, -1);
    const start = port(from, 1);
    const points = [...(lane.length > 1 ? lane : []), port(to, -1)];
    return {
      from,
      to,
      path: `M${start.x},${start.y}${points.map((end, at) => curve(points[at - 1] ?? start, end)).join('')}`,
    };
  });
  const corners = new Map(
    boxes.map(({ id, height }) => [id, { left: graph.node(id).x - BOX_WIDTH / 2, top: graph.node(id).y - height / 2 }]),
  );
  const { width = 0, height = 0 } = graph.graph();
  return { width, height, corners, edges };
}

interface Point {
  readonly x: number;
  readonly y: number;
}
