// What the admin API answers. The page is checked against these types. Times are in milliseconds since the epoch.
import type { FieldPath, Finding, Hold, Stage } from '@viewgate/core';
import type { StreamStatus } from '@viewgate/gateway';
import type { LetterJson } from '@viewgate/letters';
import type { AuditReport } from '@viewgate/views';

export type { AuditReport, Finding, Hold };

export interface ErrorBody {
  readonly code: string;
  readonly message: string;
  readonly fix?: string;
}

export interface StreamSummary extends Pick<StreamStatus, 'stream' | 'lag'> {
  /** `unknown` while Kafka or ClickHouse is slow to answer. */
  readonly state: StreamStatus['state'] | 'retrying' | 'unknown';
}

/** One step of a row's way: into a table of the stream, or through a view into its target. */
export interface GraphHop {
  /** The view, or the table. */
  readonly name: string;
  readonly kind: 'table' | 'view';
  /** The table that a view reads. */
  readonly source?: string;
  readonly target: string;
  /** Absent if the table cannot be read. */
  readonly engine?: string;
  readonly select?: string;
  /** What the stream does with a row that the view throws on. */
  readonly policy?: string;
  readonly isAggregating?: boolean;
  readonly rowsPerSecond?: number;
  /** The mean time of an insert, or of the view within one. */
  readonly ms?: number;
  /** Rows written for each row read. */
  readonly share?: number;
  readonly parts?: number;
  /** Active parts in the partition that has the most. */
  readonly fullest?: number;
}

export interface Flow {
  /** Records a second that reach the topics, and that the group commits. */
  readonly produced?: number;
  readonly delivered?: number;
  /** How long the oldest waiting record has waited. It is a lower bound if that began before this process. */
  readonly waitMs?: number;
  readonly isWaitLonger?: boolean;
}

export interface Overview extends Omit<StreamStatus, 'state'>, StreamSummary {
  readonly time: number;
  readonly topics: readonly string[];
  readonly flow: Flow;
  /** Each after the first hop that feeds it. */
  readonly hops: readonly GraphHop[];
}

export type Series = readonly (readonly [time: number, value: number | null])[];

export interface History {
  readonly produced: Series;
  readonly delivered: Series;
  readonly lag: Series;
  readonly fullest: Series;
  readonly insertMs: Series;
}

export interface CauseSummary {
  readonly id: string;
  readonly count: number;
  readonly first: string;
  readonly last: string;
  readonly stage: Stage;
  readonly table?: string;
  readonly view?: string;
  readonly place: string;
  /** Of one letter. */
  readonly error: LetterJson['error'];
}

export interface CauseList {
  readonly causes: readonly CauseSummary[];
  /** The share of the dead-letter topic read so far, while the counts are still growing. */
  readonly reading?: number;
  /** Open letters past the most that the console keeps count of. */
  readonly unlisted: number;
  /** Somebody, anywhere, is replaying or discarding. */
  readonly isLocked: boolean;
}

export interface LetterPage {
  readonly letters: readonly (Pick<LetterJson, 'id' | 'time' | 'partition' | 'offset'> & { excerpt: string })[];
  /** The `before` of the next page. */
  readonly next?: number;
}

export interface LetterDetail {
  readonly letter: LetterJson;
  readonly place: string;
  /** The field that the config maps to the failing column. */
  readonly field?: FieldPath;
  /** The value was too long to send whole. */
  readonly isCut: boolean;
}

export interface Outcome<Summary = object> {
  readonly summary: Summary;
  readonly sentences: readonly string[];
  /** Nothing failed or was left alone. */
  readonly ok: boolean;
  /** Of a dry run: the first few errors that it met. */
  readonly errors?: readonly string[];
}

/** A line of the answer to a long job. `done` counts letters. The last line has the result or the error. */
export type JobLine<Result> = { readonly done: number } | { readonly result: Result } | { readonly error: ErrorBody };
