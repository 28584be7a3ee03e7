import type { DecodeCounts, StreamEvent } from '@viewgate/core';
import { BoundedNames } from './bounded-names.ts';
import { type Instruments, StreamSeries } from './instruments.ts';

/** Turns a stream's events into metrics. */
export class EventMeter {
  private readonly fieldNames = new BoundedNames();
  private readonly columnNames = new BoundedNames();
  private readonly checks = new StreamSeries();
  private readonly audits = new StreamSeries();

  constructor(private readonly metrics: Instruments) {}

  record(stream: string, event: StreamEvent): void {
    const { metrics } = this;
    switch (event.event) {
      case 'joined':
        metrics.assigned_partitions.set({ stream }, event.partitions);
        break;
      case 'block-filled':
        metrics.block_rows.observe({ stream }, event.rows);
        metrics.block_bytes.observe({ stream }, event.bytes);
        this.recordCounts(stream, event.counts);
        break;
      case 'block-recovering':
        metrics.blocks_recovered_total.inc({ stream });
        break;
      case 'insert-sent':
        metrics.insert_duration_seconds.observe({ stream, table: event.table }, event.ms / 1000);
        break;
      case 'insert-refused':
        metrics.inserts_refused_total.inc({ stream, table: event.table });
        break;
      case 'rows-isolated':
        metrics.probes_total.inc({ stream, table: event.table }, event.probes);
        break;
      case 'letters-written':
        metrics.letters_total.inc({ stream, stage: event.stage, view: event.view ?? '' }, event.letters);
        break;
      case 'view-lost-block':
        metrics.view_lost_blocks_total.inc({ stream, view: event.view });
        metrics.view_lost_rows_total.inc({ stream, view: event.view }, event.rows);
        break;
      case 'block-closed':
        metrics.records_total.inc({ stream }, event.records);
        metrics.rows_total.inc({ stream }, event.rows);
        metrics.block_duration_seconds.observe({ stream }, event.ms / 1000);
        break;
      case 'winners-recorded':
        metrics.duplicates_total.inc({ stream }, event.duplicates);
        break;
      case 'ledger-not-pruned':
        metrics.ledger_prune_failures_total.inc({ stream });
        break;
      case 'wait-chosen':
        metrics.block_wait_seconds.set({ stream }, event.ms / 1000);
        break;
      case 'events-ingested':
        metrics.ingest_requests_total.inc({ stream, status: event.status }, event.requests);
        metrics.ingest_events_total.inc({ stream, outcome: 'accepted' }, event.accepted);
        metrics.ingest_events_total.inc({ stream, outcome: 'rejected' }, event.rejected);
        break;
      case 'graph-changed':
        metrics.graph_changes_total.inc({ stream, table: event.table });
        break;
      case 'held':
        metrics.holds_total.inc({ stream, kind: event.hold.kind, code: event.hold.code });
        break;
      case 'checked':
        this.recordCheck(stream, event);
        break;
      case 'check-failed':
        metrics.check_failures_total.inc({ stream });
        break;
      case 'audited':
        this.recordAudit(stream, event);
        break;
      case 'audit-ceded':
        this.audits.clear(stream);
        break;
      case 'audit-failed':
        metrics.audit_failures_total.inc({ stream });
        break;
    }
  }

  private recordCounts(stream: string, { tombstones, dropped, unknownFields, missingColumns }: DecodeCounts): void {
    const { metrics } = this;
    metrics.tombstones_total.inc({ stream }, tombstones);
    metrics.dropped_total.inc({ stream }, dropped);
    for (const [name, count] of unknownFields) {
      metrics.unknown_fields_total.inc({ stream, field: this.fieldNames.labelFor(stream, name) }, count);
    }
    for (const [name, count] of missingColumns) {
      metrics.missing_fields_total.inc({ stream, column: this.columnNames.labelFor(stream, name) }, count);
    }
  }

  private recordCheck(stream: string, { findings }: StreamEvent & { event: 'checked' }): void {
    this.checks.clear(stream);
    for (const { rule, severity, object } of findings) {
      const alike = findings.filter(
        (other) => other.rule === rule && other.severity === severity && other.object === object,
      );
      this.checks.set(this.metrics.check_findings, { stream, rule, severity, object }, alike.length);
    }
  }

  private recordAudit(stream: string, { hops, ms }: StreamEvent & { event: 'audited' }): void {
    const { metrics, audits } = this;
    audits.clear(stream);
    audits.set(metrics.audit_duration_seconds, { stream }, ms / 1000);
    audits.set(metrics.audit_timestamp_seconds, { stream }, Date.now() / 1000);
    for (const { view, ok, judged, share } of hops) {
      audits.set(metrics.audit_ok, { stream, view }, Number(ok));
      audits.set(metrics.audit_judged, { stream, view }, Number(judged));
      if (share !== undefined) audits.set(metrics.audit_pass_ratio, { stream, view }, share);
    }
  }
}
