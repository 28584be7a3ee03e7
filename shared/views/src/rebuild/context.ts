import type { ClickHouse } from '@viewgate/clickhouse';
import { type Config, Fault, type Report, type StreamConfig } from '@viewgate/core';
import type { KafkaClient } from '@viewgate/kafka';
import type { LetterStore, Notes } from '@viewgate/letters';

export interface Feed {
  readonly stream: StreamConfig;
  readonly store: LetterStore;
  readonly notes: Notes;
  readonly report: Report;
}

export interface RebuildContext {
  readonly config: Config;
  readonly kafka: KafkaClient;
  readonly clickhouse: ClickHouse;
  /** Every stream of the config, whether or not it feeds the view. */
  readonly feeds: readonly Feed[];
  /** Runs `work` while these streams stand still, with no block partly written. */
  pause<T>(streams: readonly string[], work: (confirm: () => Promise<void>) => Promise<T>): Promise<T>;
  /** Stops between batches. */
  readonly signal?: AbortSignal;
  onProgress?(rows: number, total: number): void;
}

/** A rebuild that cannot come out right. One that has begun is given up, since running it again would not help. */
export function refusal(message: string, fix: string): Fault {
  return new Fault('setup', 'rebuild-refused', message, fix);
}
