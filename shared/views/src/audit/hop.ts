import type { Cluster } from '@viewgate/clickhouse';
import type { Config, Report, StreamConfig } from '@viewgate/core';
import type { KafkaClient } from '@viewgate/kafka';

export interface AuditedStream {
  readonly config: Config;
  readonly stream: StreamConfig;
  readonly kafka: KafkaClient;
  readonly cluster: Cluster;
  readonly report: Report;
}

/** In seconds since the epoch. With no end, rows dated in the future are inside. */
export interface Window {
  readonly since: number;
  readonly until?: number;
}

/** In ISO 8601. */
export interface Period {
  readonly from: string;
  readonly to: string;
}

/** How a table departs from what it should hold. */
export type Departure = 'missing' | 'surplus' | 'different';

export interface Finding {
  readonly kind: Departure | 'view-throws' | 'view-unknown' | 'below-min-pass' | 'share-changed' | 'offset-gap';
  readonly message: string;
  readonly fix: string;
  /** Absent where there is no time column. */
  readonly period?: Period;
}

/** What became of the Kafka records that were read again. */
export interface RecordCounts {
  readonly records: number;
  readonly tombstones: number;
  /** Items that a route drops. */
  readonly dropped: number;
  /** Messages or items that give no row. */
  readonly rejected: number;
  /** Offsets that are not committed yet, and so not audited. */
  readonly lag: number;
}

export interface Outcome {
  readonly findings: readonly Finding[];
  /** False if the two sides could not be compared, or differ for a reason that may be sound. */
  readonly judged: boolean;
  /** What could not be judged, and why. */
  readonly reasons: readonly string[];
  /** What was compared; absent for everything. */
  readonly window?: Period;
  /** `rows`, `keys`, or the column whose sum `expected` and `actual` are. */
  readonly unit?: string;
  readonly expected?: number;
  readonly actual?: number;
  /** Rows that open and discarded letters account for. */
  readonly lettered?: number;
  /** Of the source's rows, those that the view lets through. */
  readonly share?: number;
  readonly kafka?: RecordCounts;
}

export interface Hop extends Outcome {
  /** For the hop from Kafka, the table. */
  readonly view: string;
  readonly ok: boolean;
  readonly stream: string;
  readonly kind: 'kafka' | 'view';
  readonly source: string;
  readonly target: string;
}

export function unjudged(reason: string): Outcome {
  return { findings: [], judged: false, reasons: [reason] };
}

export function nowInSeconds(): number {
  return Math.floor(Date.now() / 1000);
}

export function isoTime(seconds: number): string {
  return new Date(seconds * 1000).toISOString().replace('.000', '');
}

export function periodOf({ since, until = nowInSeconds() }: Window): Period {
  return { from: isoTime(since), to: isoTime(until) };
}

export function figure(count: number): string {
  return count.toLocaleString('en-US');
}
