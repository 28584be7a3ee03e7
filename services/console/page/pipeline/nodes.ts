import type { AuditReport, GraphHop, Overview } from '../../src/admin/api.ts';
import { compact, counted, duration, percent, rate, shortName, UNKNOWN } from '../format.ts';
import { type Problem, TOPIC } from '../problems.ts';

/** What one box of the graph says. */
export interface GraphNode {
  readonly id: string;
  readonly kind: 'topic' | GraphHop['kind'];
  readonly title: string;
  readonly parents: readonly string[];
  readonly depth: number;
  readonly figures: readonly (readonly [label: string, value: string])[];
  readonly footer: readonly [string, string];
  readonly isFlowing: boolean;
  readonly problems: readonly Problem[];
  readonly hop?: GraphHop;
}

export function nodesOf(overview: Overview, problems: readonly Problem[], audit?: AuditReport | null): GraphNode[] {
  const { topics, flow, lag, partitions, members, hops, state } = overview;
  const home = hops[0]?.name;
  const isRouted = hops.filter(({ kind }) => kind === 'table').length > 1;
  const problemsAt = (id: string): Problem[] => problems.filter(({ at }) => at === id);
  const nodes: GraphNode[] = [
    {
      id: TOPIC,
      kind: 'topic',
      title: topics.join(', ') || 'no topic',
      parents: [],
      depth: 0,
      figures: [
        ['arriving', rate(flow.produced)],
        ['lag', partitions.length > 0 ? compact(lag) : UNKNOWN],
        ['oldest', flow.waitMs ? `${flow.isWaitLonger ? '>' : ''}${duration(flow.waitMs)}` : UNKNOWN],
      ],
      footer:
        partitions.length > 0
          ? [counted(partitions.length, 'partition'), counted(members, 'member')]
          : ['cannot be read', ''],
      isFlowing: false,
      problems: problemsAt(TOPIC),
    },
  ];
  for (const hop of hops) {
    const { name, kind, source, target, engine, ms, parts, rowsPerSecond } = hop;
    const parents = kind === 'table' ? [TOPIC] : hops.flatMap((other) => (other.target === source ? other.name : []));
    const flowing = kind === 'table' && !isRouted ? flow.delivered : rowsPerSecond;
    const audited = audit?.hops.find(({ view }) => view === name);
    nodes.push({
      id: name,
      kind,
      title: kind === 'table' ? name : shortName(name, home),
      parents,
      depth: 1 + (nodes.find(({ id }) => parents.includes(id))?.depth ?? 0),
      figures:
        kind === 'table'
          ? [
              [isRouted ? 'rows' : 'records', rate(flowing)],
              ['insert', duration(ms)],
              ['passes', percent(isRouted ? undefined : shareWithRows(audited))],
            ]
          : [['rows', rate(flowing)], ['takes', duration(ms)], shareOf(hop, audited?.share)],
      footer: [
        kind === 'table' ? (engine ?? 'cannot be read') : `→ ${shortName(target, home)}`,
        parts === undefined ? '' : counted(parts, 'part'),
      ],
      isFlowing: state === 'running' && (flowing ?? 0) > 0,
      problems: problemsAt(name),
      hop,
    });
  }
  return nodes;
}

/** A roll-up writes few rows by design, which must not read as a loss. */
function shareOf({ share, isAggregating }: GraphHop, audited: number | undefined): [string, string] {
  if (isAggregating && share) return ['rolls up', `${compact(1 / share)}:1`];
  return ['passes', percent(share ?? audited)];
}

/** Of the items that the latest audit read from Kafka again, those that gave a row. */
function shareWithRows(audited: AuditReport['hops'][number] | undefined): number | undefined {
  const { expected, kafka } = audited ?? {};
  return expected && kafka ? expected / (expected + kafka.rejected + kafka.dropped) : undefined;
}
