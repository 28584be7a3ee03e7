import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import type { Series } from '../../src/admin/api.ts';
import { useWidth } from '../parts/use-width.ts';

interface Props {
  readonly title: string;
  readonly now?: number;
  readonly series: Series;
  /** A second line, to compare with. */
  readonly beside?: { readonly name: string; readonly series: Series; readonly now?: number };
  readonly span: readonly [from: number, to: number];
  format(value: number | null | undefined): string;
}

const HEIGHT = 92;
/** No line is drawn across a longer time with no reading. */
const GAP_MS = 150_000;

/** Read at each drawing, so that the plot follows the theme. */
const colour = (name: string) => (): string => getComputedStyle(document.documentElement).getPropertyValue(name);
const clock = (time: number, timeStyle: 'short' | 'medium' = 'short'): string =>
  new Date(time).toLocaleTimeString('en-GB', { timeStyle });

/** A figure and its history. Under the pointer it shows the figure of that time. */
export function Plot({ title, now, series, beside, span, format }: Props): JSX.Element {
  const [frame, width] = useWidth();
  const chart = useRef<uPlot | undefined>(undefined);
  const [pointed, setPointed] = useState<(number | null | undefined)[]>();

  useEffect(() => {
    if (!frame.current || width === 0) return undefined;
    const plot = new uPlot(optionsOf(width, format, setPointed), [[], [], []], frame.current);
    chart.current = plot;
    return () => plot.destroy();
  }, [width, format]);
  useEffect(() => {
    chart.current?.setData(uPlot.join([series, beside?.series ?? []].map(columnsOf)), false);
    chart.current?.setScale('x', { min: span[0], max: span[1] });
  }, [width, series, beside?.series, span[0], span[1]]);

  const [time, value, other] = pointed ?? [undefined, now, beside?.now];
  return (
    <figure class="panel plot">
      <figcaption>
        <span class="meta">{time ? `${title}, at ${clock(time, 'medium')}` : title}</span>
        <b>{format(value)}</b>
        {beside && other != null && (
          <span class="meta beside">
            {format(other)} {beside.name}
          </span>
        )}
      </figcaption>
      <div ref={frame} class="frame" />
    </figure>
  );
}

function columnsOf(series: Series): uPlot.AlignedData {
  const points = series.flatMap((point, at) => {
    const before = series[at - 1]?.[0] ?? point[0];
    return point[0] - before > GAP_MS ? [[before + 1, null] as const, point] : [point];
  });
  return [points.map(([time]) => time), points.map(([, value]) => value)];
}

function optionsOf(
  width: number,
  format: Props['format'],
  onPoint: (values: (number | null | undefined)[] | undefined) => void,
): uPlot.Options {
  const axis = { stroke: colour('--faint'), font: '11px system-ui, sans-serif', ticks: { show: false } };
  return {
    width,
    height: HEIGHT,
    ms: 1,
    padding: [8, 18, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false }, sync: { key: 'plots' } },
    scales: { y: { range: (_plot, _least, most) => [0, roundUp(most)] } },
    axes: [
      {
        ...axis,
        size: 20,
        space: 56,
        incrs: [1, 2, 5, 10, 15, 30, 60].map((minutes) => minutes * 60_000),
        grid: { show: false },
        values: (_plot, times) => times.map((time) => clock(time)),
      },
      {
        ...axis,
        size: 54,
        grid: { stroke: colour('--line'), width: 1 },
        splits: (_plot, _axis, _least, most) => [0, most / 2, most],
        values: (_plot, values) => values.map((value) => (value === 0 ? '0' : format(value))),
      },
    ],
    series: [
      {},
      { stroke: colour('--accent'), fill: colour('--accent-wash'), width: 1.75, points: { show: false } },
      { stroke: colour('--faint'), dash: [4, 3], width: 1.25, points: { show: false } },
    ],
    hooks: {
      setCursor: [({ cursor: { idx }, data }) => onPoint(idx == null ? undefined : data.map((line) => line[idx]))],
    },
  };
}

/** To a top whose half is a round number too. */
function roundUp(most: number | null): number {
  const wanted = Math.max(most ?? 0, 2);
  const unit = 10 ** Math.floor(Math.log10(wanted));
  return ([2, 4, 6, 8].find((step) => step * unit >= wanted) ?? 10) * unit;
}
