import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { AuditReport, Overview } from '../../src/admin/api.ts';
import { useWidth } from '../parts/use-width.ts';
import type { Problem } from '../problems.ts';
import { arrange, BOX_WIDTH } from './layout.ts';
import { NodeDetails } from './node-details.tsx';
import { type GraphNode, nodesOf } from './nodes.ts';

/** These agree with pipeline.css. */
const BOX_HEIGHT = 108;
const PROBLEM_HEIGHT = 26;
const PROBLEMS_SHOWN = 3;
const INDENT = 12;

interface Props {
  readonly overview: Overview;
  readonly problems: readonly Problem[];
  readonly audit?: AuditReport | null;
}

/** From the topic to the last view. Where no drawing fits the window, the same boxes stand as an indented list. */
export function Graph({ overview, problems, audit }: Props): JSX.Element {
  const [frame, width] = useWidth();
  const [openId, setOpenId] = useState<string>();
  const nodes = nodesOf(overview, problems, audit);
  const boxes = nodes.map(({ id, parents, problems }) => ({
    id,
    parents,
    height: BOX_HEIGHT + PROBLEM_HEIGHT * Math.min(problems.length, PROBLEMS_SHOWN),
  }));
  const drawing = useMemo(() => arrange(boxes, width), [JSON.stringify(boxes), width]);
  const flowing = new Set(nodes.flatMap(({ id, isFlowing }) => (isFlowing ? id : [])));
  const open = nodes.find(({ id }) => id === openId);

  return (
    <section class="panel canvas" aria-label="From the topic to the views">
      <div ref={frame}>
        <div class={drawing ? 'drawing' : 'listing'} style={drawing && sized(drawing.width, drawing.height)}>
          <svg aria-hidden="true">
            {drawing?.edges.map(({ from, to, path }) => (
              <path key={`${from} ${to}`} d={path} class={flowing.has(to) ? 'flowing' : ''} />
            ))}
          </svg>
          {nodes.map((node) => {
            const corner = drawing?.corners.get(node.id);
            const style = corner
              ? { left: `${corner.left}px`, top: `${corner.top}px`, width: `${BOX_WIDTH}px` }
              : { marginLeft: `${Math.min(node.depth, 8) * INDENT}px` };
            return <NodeBox key={node.id} node={node} style={style} onOpen={() => setOpenId(node.id)} />;
          })}
        </div>
      </div>
      {open && <NodeDetails node={open} overview={overview} onClose={() => setOpenId(undefined)} />}
    </section>
  );
}

function sized(width: number, height: number): Record<string, string> {
  return { width: `${width}px`, height: `${height}px` };
}

function NodeBox({ node, style, onOpen }: { node: GraphNode; style: object; onOpen(): void }): JSX.Element {
  const { kind, title, figures, footer, problems } = node;
  const isCut = problems.length > PROBLEMS_SHOWN;
  const shown = problems.slice(0, isCut ? PROBLEMS_SHOWN - 1 : PROBLEMS_SHOWN);
  return (
    <button type="button" class={`node ${problems[0]?.tone ?? ''}`} style={{ ...style }} onClick={onOpen}>
      <span class="row title">
        <strong title={title}>{title}</strong>
        <span class="label">{kind}</span>
      </span>
      <span class="figures">
        {figures.map(([label, value]) => (
          <span key={label}>
            <b>{value}</b> <small>{label}</small>
          </span>
        ))}
      </span>
      <span class="row foot">
        <span>{footer[0]}</span>
        <span>{footer[1]}</span>
      </span>
      {shown.map(({ tone, label }, at) => (
        <span key={at} class={`problem ${tone}`}>
          {label}
        </span>
      ))}
      {isCut && <span class="problem calm">and {problems.length - shown.length} more</span>}
    </button>
  );
}
