import type { JSX } from 'preact';
import type { History, Overview } from '../../src/admin/api.ts';
import { compact, duration, rate } from '../format.ts';
import { usePoll } from '../use-poll.ts';
import { Plot } from './plot.tsx';

export function Plots({
  overview: { stream, flow, lag, hops, time, partitions },
}: {
  overview: Overview;
}): JSX.Element {
  const { data } = usePoll<History>(`/${stream}/history`, 5_000);
  const { produced = [], delivered = [], lag: lags = [], insertMs = [], fullest = [] } = data ?? {};
  // Every plot covers the same time: the last hour, or as much of it as is known.
  const first = Math.min(time - 120_000, ...[lags, insertMs].map((series) => series[0]?.[0] ?? time));
  const span = [Math.max(first, time - 3_600_000), time] as const;
  const most = (values: (number | undefined)[]): number | undefined =>
    values.some((value) => value !== undefined) ? Math.max(...values.map((value) => value ?? 0)) : undefined;
  return (
    <div class="plots">
      <Plot
        title="Records consumed"
        now={flow.delivered}
        format={rate}
        series={delivered}
        beside={{ name: 'arriving', series: produced, now: flow.produced }}
        span={span}
      />
      <Plot
        title="Lag, in records"
        now={partitions.length > 0 ? lag : undefined}
        format={compact}
        series={lags}
        span={span}
      />
      <Plot
        title="Insert time, with views"
        now={most(hops.map(({ kind, ms }) => (kind === 'table' ? ms : undefined)))}
        format={duration}
        series={insertMs}
        span={span}
      />
      <Plot
        title="Parts in the fullest partition"
        now={most(hops.map((hop) => hop.fullest))}
        format={compact}
        series={fullest}
        span={span}
      />
    </div>
  );
}
