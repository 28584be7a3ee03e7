import { partitionKey, type StreamConfig, tablesOf, UsageError } from '@viewgate/core';
import { type Move, previewSeek, type Seek, type SeekPlan, seekStream } from '@viewgate/gateway';
import { withStreams } from '../../connect.ts';
import type { CommonOptions } from '../../define.ts';
import { confirm, counted, print, printJson } from '../../output.ts';
import { timeOf } from '../dlq/selection.ts';

interface Options extends CommonOptions {
  readonly topic?: string;
  readonly partition?: string;
  readonly yes?: boolean;
}

const MOVES_SHOWN = 20;

export function main(options: Options, [place = '']: string[]): Promise<boolean> {
  const { topic, partition } = options;
  if (partition !== undefined && !/^\d+$/.test(partition))
    throw new UsageError(`--partition takes a partition's number, not "${partition}".`);
  const seek: Seek = { to: targetOf(place), topic, partition: partition === undefined ? undefined : Number(partition) };

  return withStreams(options, async ([context, ...others]) => {
    if (!context || others.length > 0) throw new UsageError('Name the stream to move with --stream.');
    const { stream } = context;
    const tell = options.json ? (): void => {} : print;
    const announce = (plan: SeekPlan): void => tell(...describe(stream, plan));

    const preview = options.yes ? undefined : await previewSeek(context, seek);
    if (preview) announce(preview);
    const applied = !preview || (preview.moves.length > 0 && !options.json && (await confirm('Move?')));
    const plan = applied ? await seekStream(context, seek, announce) : preview;
    if (plan.moves.length > 0)
      tell(applied ? `Moved ${counted(plan.moves.length, 'partition')}.` : 'Nothing was changed. Apply with --yes.');
    if (options.json) await printJson({ stream: stream.name, applied, ...plan });
    return true;
  });
}

function targetOf(text: string): Seek['to'] {
  const word = text.trim().toLowerCase();
  if (word === 'earliest' || word === 'latest') return word;
  // viewgate itself prints offsets with commas.
  if (/^\d+([,_]\d{3})*$/.test(word)) return { offset: Number(word.replace(/\D/g, '')) };
  const time = timeOf('Besides earliest, latest or an offset, seek', text.trim()) as number;
  if (time > Date.now()) throw new UsageError(`${text} is in the future. To pass over every record, seek to latest.`);
  return { time };
}

function describe(stream: StreamConfig, { moves, outrunsLedger }: SeekPlan): string[] {
  if (moves.length === 0) return [`${stream.name}: it stands there already.`];
  const total = (key: 'readAgain' | 'passedOver'): number => moves.reduce((sum, move) => sum + move[key], 0);
  const [again, passed] = [total('readAgain'), total('passedOver')];
  const rereading = [
    `It will insert up to ${counted(again, 'record')} again, into ${tablesOf(stream).join(', ')} and every view below.`,
    'Rows that are still there will count twice, which an audit may report. Open letters of those records stay open: discard them, or a replay adds one more copy.',
    stream.dedupe &&
      'Dedupe does not prevent that: the first record of each key goes in again, and its repeats stay out.',
    outrunsLedger &&
      'The ledger has forgotten the oldest of these keys, so a repeat of a record before the new place goes in too.',
  ];
  return [
    `${stream.name}:`,
    ...moves.slice(0, MOVES_SHOWN).map(describeMove),
    moves.length > MOVES_SHOWN && `  and ${counted(moves.length - MOVES_SHOWN, 'more partition')}`,
    ...(again > 0 ? rereading : []),
    passed > 0 &&
      `It will pass over up to ${counted(passed, 'record')}, with no row and no letter. An audit looks only at the records after them.`,
  ].filter((line) => typeof line === 'string');
}

function describeMove({ from, to, ...partition }: Move): string {
  return `  ${partitionKey(partition)} from ${from === null ? 'a lost place' : `offset ${from}`} to ${to}`;
}
