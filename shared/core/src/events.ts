import type { Logger } from 'pino';
import type { FaultKind } from './fault.ts';
import type { Finding } from './finding.ts';
import type { Stage } from './letter.ts';
import type { DecodeCounts } from './rows.ts';

export interface Hold {
  readonly kind: FaultKind;
  readonly code: string;
  readonly message: string;
  readonly fix?: string;
  /** In milliseconds since the epoch. */
  readonly since: number;
}

/** Whatever happens to a stream. One event gives the log line and the metric, and names a step that tests can stop at. */
export type StreamEvent =
  | { event: 'joined'; partitions: number }
  | { event: 'block-filled'; rows: number; bytes: number; counts: DecodeCounts }
  | { event: 'block-sealed'; block: string; partitions: number }
  | { event: 'block-recovering'; block: string }
  | { event: 'resent-after-restart'; block: string; table: string }
  | { event: 'part-restored'; block: string; table: string; partition: string }
  | { event: 'replica-changed'; from: string; to: string }
  | { event: 'insert-sent'; block: string; table: string; rows: number; ms: number; viewErrors: 'raised' | 'ignored' }
  | { event: 'insert-refused'; block: string; table: string; message: string }
  | { event: 'rows-isolated'; block: string; table: string; rows: number; probes: number; ms: number }
  | { event: 'letters-written'; block: string; stage: Stage; view?: string; letters: number; message: string }
  | { event: 'progress-noted'; block: string }
  | { event: 'view-lost-block'; block: string; view: string; rows: number; message: string }
  | { event: 'winners-recorded'; block: string; duplicates: number }
  | { event: 'keys-missing'; block: string }
  | { event: 'ledger-not-pruned'; message: string }
  | { event: 'wait-chosen'; ms: number; reason: string }
  | { event: 'block-delivered'; block: string }
  | { event: 'block-closed'; block: string; rows: number; records: number; ms: number }
  | { event: 'replay-sealed' | 'replay-delivered' | 'replay-closed'; block: string; letters: number }
  | { event: 'rebuild-step'; view: string; step: string }
  | { event: 'graph-changed'; table: string; view?: string; message: string }
  | { event: 'audited'; ms: number; hops: readonly { view: string; ok: boolean; judged: boolean; share?: number }[] }
  | { event: 'audit-finding'; view: string; message: string }
  | { event: 'audit-failed'; message: string }
  | { event: 'audit-ceded' }
  /** The HTTP requests answered with one status since the last such event, and the events that they held. */
  | { event: 'events-ingested'; status: number; requests: number; accepted: number; rejected: number }
  | { event: 'checked'; findings: readonly Finding[] }
  | { event: 'check-finding'; finding: Finding }
  | { event: 'check-failed'; message: string }
  | { event: 'held'; hold: Hold }
  | { event: 'resumed' };

export type Report = (event: StreamEvent) => void;

type Level = 'debug' | 'info' | 'warn' | 'error';

const LOG_LINES: Readonly<Record<StreamEvent['event'], readonly [Level, string]>> = {
  joined: ['info', 'joined the group'],
  'block-filled': ['debug', 'filled a block'],
  'block-sealed': ['debug', 'sealed a block'],
  'block-recovering': ['info', 'finishing a block that was left open'],
  'resent-after-restart': ['warn', 'ClickHouse restarted under a block; if it crashed, run `viewgate audit`'],
  'part-restored': ['warn', 'ClickHouse lost a part in a crash and kept its token; the rows were written again'],
  'replica-changed': ['warn', 'went over to another replica'],
  'insert-sent': ['debug', 'inserted'],
  'insert-refused': ['info', 'a row was refused; looking for it'],
  'rows-isolated': ['debug', 'found the rows that fail'],
  'letters-written': ['warn', 'wrote dead letters'],
  'progress-noted': ['debug', 'noted progress in the intent'],
  'view-lost-block': ['warn', 'a view with the policy ignore lost a block'],
  'winners-recorded': ['debug', 'recorded the keys of a block'],
  'keys-missing': ['warn', 'no row of a block has the dedupe key, so none can be dropped: check its spelling'],
  'ledger-not-pruned': ['warn', 'could not prune the dedupe ledger'],
  'wait-chosen': ['debug', 'changed how long a block gathers rows'],
  'block-delivered': ['debug', 'delivered a block'],
  'block-closed': ['info', 'closed a block'],
  'replay-sealed': ['debug', 'began a replay'],
  'replay-delivered': ['debug', 'delivered a replay'],
  'replay-closed': ['debug', 'finished a replay'],
  'rebuild-step': ['debug', 'a backfill or swap took a step'],
  'graph-changed': ['warn', 'the tables or views changed'],
  audited: ['info', 'audited the stream'],
  'audit-finding': ['warn', 'the audit has a finding'],
  'audit-failed': ['warn', 'the audit could not run'],
  'audit-ceded': ['debug', 'another member audits the stream'],
  'events-ingested': ['debug', 'answered ingest requests'],
  checked: ['debug', 'checked the tables and views'],
  'check-finding': ['warn', 'the check has a finding'],
  'check-failed': ['warn', 'the check could not run'],
  held: ['error', 'the stream is held'],
  resumed: ['info', 'the stream goes on'],
};

export function logEvent(log: Logger, event: StreamEvent): void {
  const [level, line] = LOG_LINES[event.event];
  if (event.event === 'held' && event.hold.kind === 'passing') log.warn(event, 'waiting for a fault to pass');
  else if (event.event === 'check-finding' && event.finding.severity === 'info') log.info(event, line);
  else log[level](event, line);
}
