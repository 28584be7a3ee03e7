import { Fault } from '@viewgate/core';
import { openIntents } from '@viewgate/delivery';
import type { StreamContext } from '../context.ts';
import { recoverOpenBlocks, takePlaces } from '../lane.ts';
import { withExclusiveStream } from './exclusive.ts';

/**
 * Runs `work` while no gateway reads these streams and none of their blocks is partly written. `confirm` throws unless
 * that still holds. Nothing records the pause, so it ends with this process's session.
 */
export function withQuietStreams<T>(
  [context, ...others]: readonly StreamContext[],
  work: (confirm: () => Promise<void>) => Promise<T>,
): Promise<T> {
  if (!context) return work(async () => {});
  return withExclusiveStream(context, async (term) => {
    await takePlaces(term);
    await recoverOpenBlocks(term).catch(async (error: unknown) => {
      // A block that a view has halted is written nowhere yet, and may be waiting for this very change.
      const intents = openIntents(await context.kafka.committedOffsets(context.stream.group));
      const isUnsent = intents.every(({ progress }) => progress && Object.keys(progress.begun).length === 0);
      if (!(error instanceof Fault && isUnsent)) throw error;
    });
    return withQuietStreams(others, (confirmOthers) =>
      work(async () => void (await Promise.all([term.generation.confirm(), confirmOthers()]))),
    );
  });
}
