import { partitionKey } from '@viewgate/core';
import { readStatus, type StreamStatus } from '@viewgate/gateway';
import { withStreams } from '../../connect.ts';
import type { CommonOptions } from '../../define.ts';
import { counted, print, printJson } from '../../output.ts';

const PARTITIONS_SHOWN = 5;

export function main(options: CommonOptions): Promise<boolean> {
  return withStreams(options, async (contexts) => {
    const streams = await Promise.all(contexts.map(readStatus));
    if (options.json) await printJson({ streams });
    else print(streams.map(describe).join('\n\n'));
    return streams.every(({ state }) => state !== 'held');
  });
}

function describe({
  stream,
  state,
  members,
  lag,
  holds,
  openBlocks,
  tables,
  choices,
  partitions,
}: StreamStatus): string {
  const behind = partitions.filter((partition) => partition.lag > 0).sort((a, b) => b.lag - a.lag);
  const figures = [
    counted(members, 'member'),
    `lag ${counted(lag, 'record')} over ${counted(partitions.length, 'partition')}`,
  ];
  return [
    `${stream}: ${state}${partitions.length > 0 ? `, ${figures.join(', ')}` : ''}`,
    ...holds.flatMap(({ code, message, fix }) => [
      `  hold     ${code}: ${message}`,
      ...(fix ? [`  fix      ${fix}`] : []),
    ]),
    ...tables.map(({ table, views }) => `  table    ${table}, with ${counted(views, 'view')}`),
    ...choices.map((choice) => `  chosen   ${choice}`),
    ...openBlocks.map(
      ({ block, time, records }) =>
        `  block    ${block}, ${counted(records, 'record')}, open since ${new Date(time).toISOString()}`,
    ),
    ...behind
      .slice(0, PARTITIONS_SHOWN)
      .map((partition) => `  behind   ${partitionKey(partition)} by ${counted(partition.lag, 'record')}`),
  ].join('\n');
}
