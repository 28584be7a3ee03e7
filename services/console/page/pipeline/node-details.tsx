import type { JSX } from 'preact';
import type { GraphHop, Overview } from '../../src/admin/api.ts';
import { ago, counted, visible, whole } from '../format.ts';
import { Dialog } from '../parts/dialog.tsx';
import { Chip, Code, Facts, Fix } from '../parts/text.tsx';
import type { GraphNode } from './nodes.ts';

const PARTITIONS_SHOWN = 20;

interface Props {
  readonly node: GraphNode;
  readonly overview: Overview;
  onClose(): void;
}

export function NodeDetails({ node: { title, problems, hop }, overview, onClose }: Props): JSX.Element {
  return (
    <Dialog title={hop?.name ?? title} isWide onClose={onClose}>
      {problems.map(({ tone, label, message, fix, isFixCode, href }, at) => (
        <article key={at} class="finding">
          <h3>
            <Chip tone={tone}>{label}</Chip> {href && <a href={href}>See the letters</a>}
          </h3>
          <p class="message">{visible(message)}</p>
          {fix && <Fix text={fix} isCode={isFixCode} />}
        </article>
      ))}
      {hop ? <HopFacts hop={hop} overview={overview} /> : <Partitions overview={overview} />}
    </Dialog>
  );
}

function HopFacts({ hop, overview: { choices, openBlocks } }: { hop: GraphHop; overview: Overview }): JSX.Element {
  const { kind, source, target, engine, policy, parts, fullest, select } = hop;
  const ofStream: [string, string][] = [
    ...choices.map((choice): [string, string] => ['Chosen', choice]),
    ...openBlocks.map(({ block, records, time }): [string, string] => [
      'Open block',
      `${block}: ${counted(records, 'record')}, sealed ${ago(time)}`,
    ]),
  ];
  return (
    <>
      <Facts
        rows={[
          ['Reads', source],
          ['Writes', kind === 'view' && target],
          ['Engine', engine],
          [
            'Active parts',
            parts !== undefined && `${whole(parts)}, of which ${whole(fullest ?? 0)} in the fullest partition`,
          ],
          ['If it throws', policy],
          ...(kind === 'table' ? ofStream : []),
        ]}
      />
      {select && <Code text={select} />}
    </>
  );
}

function Partitions({ overview: { partitions } }: { overview: Overview }): JSX.Element {
  const behind = partitions.toSorted((a, b) => b.lag - a.lag).slice(0, PARTITIONS_SHOWN);
  return (
    <table>
      {partitions.length > behind.length && <caption>The {behind.length} with the most lag</caption>}
      <thead>
        <tr>
          <th>Partition</th>
          <th>Committed</th>
          <th>End</th>
          <th>Lag</th>
        </tr>
      </thead>
      <tbody>
        {behind.map(({ topic, partition, committed, end, lag }) => (
          <tr key={`${topic}/${partition}`}>
            <td>{`${topic}/${partition}`}</td>
            <td>{committed === null ? 'nothing' : whole(committed)}</td>
            <td>{whole(end)}</td>
            <td>{whole(lag)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
