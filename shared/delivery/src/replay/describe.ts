import { counted } from '@viewgate/core';
import type { DiscardSummary } from './discard.ts';
import type { ReplaySummary } from './replay.ts';

/** What a replay did, or would do, in sentences. */
export function describeReplay(
  { replayed, failed, newLetters, unsettled, orphaned, expired, duplicates }: ReplaySummary,
  isDryRun: boolean,
): string[] {
  const line = (count: number, what: string): string[] => (count > 0 ? [`${counted(count, 'letter')} ${what}`] : []);
  return [
    isDryRun
      ? `${counted(replayed, 'letter')} would pass now. Nothing was written.`
      : `Replayed ${counted(replayed, 'letter')}.`,
    ...line(failed, isDryRun ? 'would fail again.' : 'failed again: still open, with the new error.'),
    ...line(newLetters, `${isDryRun ? 'would be ' : ''}written for views further down.`),
    ...line(
      unsettled,
      'left alone until the gateway has closed the block, or a backfill or swap has ended; replay again then.',
    ),
    ...(duplicates > 0 ? [`Dropped ${counted(duplicates, 'row')} whose dedupe key had arrived meanwhile.`] : []),
    ...line(expired, 'left alone: the dedupe keys of that time are gone. --resend replays unchecked.'),
    ...line(orphaned, 'left alone: the view or its shard is gone. Bring it back, or discard.'),
  ];
}

export function describeDiscard({ discarded, unsettled }: DiscardSummary): string {
  const left = unsettled > 0 ? ` Left ${unsettled} that an open block or an interrupted replay still needs.` : '';
  return `Discarded ${counted(discarded, 'letter')}.${left}`;
}

/** No letter failed again or was left alone. */
export function isClean({ failed, orphaned, unsettled, expired }: ReplaySummary): boolean {
  return failed + orphaned + unsettled + expired === 0;
}
