import { qualifyName } from '@viewgate/core';
import type { StreamContext } from '@viewgate/gateway';
import type { Gauge } from 'prom-client';
import { Gauges } from '../gauges.ts';
import type { Instruments } from './instruments.ts';

export interface Sample {
  readonly gauge: Gauge;
  readonly labels: Readonly<Record<string, string | number>>;
  readonly value: number;
}

const VIEW_WINDOW_SECONDS = 300;

/** The metrics of one stream that are read from a server. */
export class Readings {
  private readonly gauges: Gauges;

  constructor(
    context: StreamContext,
    private readonly metrics: Instruments,
  ) {
    this.gauges = new Gauges(context);
  }

  async lag(): Promise<Sample[]> {
    return (await this.gauges.lags()).map(({ topic, partition, lag }) => ({
      gauge: this.metrics.lag_records,
      labels: { topic, partition },
      value: lag,
    }));
  }

  async parts(): Promise<Sample[]> {
    return (await this.gauges.parts()).flatMap(({ table, parts, fullest }) => [
      { gauge: this.metrics.active_parts, labels: { table }, value: parts },
      { gauge: this.metrics.partition_active_parts, labels: { table }, value: fullest },
    ]);
  }

  async views(): Promise<Sample[]> {
    const rows = await this.gauges.sumLogs<'runs' | 'seconds'>(
      ['query_views_log'],
      `SELECT view_name AS key, count() AS runs, sum(view_duration_ms) / 1000 AS seconds FROM system.query_views_log
       WHERE event_date >= yesterday() AND event_time > now() - ${VIEW_WINDOW_SECONDS} GROUP BY key`,
    );
    if (rows.size === 0) return [];
    const graphs = await Promise.all(this.gauges.graphs());
    const views = new Set(graphs.flatMap((graph) => graph.views.map(({ name }) => name)));
    return [...rows].flatMap(([name, { runs, seconds }]) => {
      const view = qualifyName(name, '');
      if (!views.has(view)) return [];
      return [
        { gauge: this.metrics.view_duration_seconds, labels: { view }, value: seconds / runs },
        { gauge: this.metrics.view_busy_ratio, labels: { view }, value: seconds / VIEW_WINDOW_SECONDS },
      ];
    });
  }
}
