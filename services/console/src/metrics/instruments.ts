import { Counter, Gauge, Histogram, type Registry } from 'prom-client';
import { METRICS, type MetricSpec, PREFIX } from './catalog.ts';

type Catalog = typeof METRICS;
type LabelsOf<Name extends keyof Catalog> = 'stream' | Extract<LabelOf<Catalog[Name]>, string>;
type LabelOf<Spec> = Spec extends { readonly labels: readonly (infer Label)[] } ? Label : never;

export type Instruments = {
  readonly [Name in keyof Catalog]: {
    counter: Counter<LabelsOf<Name>>;
    gauge: Gauge<LabelsOf<Name>>;
    histogram: Histogram<LabelsOf<Name>>;
  }[Catalog[Name]['type']];
};

const CLASSES = { counter: Counter, gauge: Gauge, histogram: Histogram };

export function createInstruments(registry: Registry): Instruments {
  const entries = Object.entries<MetricSpec>(METRICS).map(([name, { type, help, labels, buckets = [] }]) => {
    const labelNames = ['stream', ...labels];
    const options = { name: PREFIX + name, help, labelNames, buckets: [...buckets], registers: [registry] };
    return [name, new CLASSES[type](options)];
  });
  return Object.fromEntries(entries);
}

/** Drops one stream's series, so that a view or a partition that is gone leaves none behind. */
export class StreamSeries {
  private readonly removals = new Map<string, (() => void)[]>();

  clear(stream: string): void {
    for (const remove of this.removals.get(stream) ?? []) remove();
    this.removals.set(stream, []);
  }

  set<Label extends string>(
    gauge: Gauge<Label>,
    labels: Partial<Record<Label, string | number>> & { stream: string },
    value: number,
  ): void {
    gauge.set(labels, value);
    this.removals.get(labels.stream)?.push(() => gauge.remove(labels));
  }
}
