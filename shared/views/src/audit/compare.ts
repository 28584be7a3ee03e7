import { type ClickHouse, quoteName, quoteTable } from '@viewgate/clickhouse';
import type { Departure, Window } from './hop.ts';
import type { Measure } from './measures.ts';
import type { Plan } from './plan.ts';
import { defaultValueSql, secondsOf, within } from './tables.ts';
import type { Feeder } from './view-traits.ts';

export const BUCKET_SECONDS = 60;
export const SAMPLES_A_BUCKET = 20;

/** A view's SELECT, pointed at its source's stored rows. */
export interface Rerun {
  readonly feeder: Feeder;
  readonly select: string;
}

/** The keys of one minute that depart in one way. */
export interface Bucket {
  /** In seconds since the epoch; 0 where there is no time column. */
  readonly start: number;
  readonly departure: Departure | '';
  readonly expected: number;
  readonly actual: number;
  /** For some of the keys: a hash of the key with both sides' figures, and one with only their difference. */
  readonly samples: readonly (readonly [key: string, state: string, gap: string])[];
}

export function unitOf({ measures }: Plan): string {
  return measures.find(({ kind }) => kind === 'tally')?.name ?? 'keys';
}

/** One query for both sides, so that they are read at nearly the same moment and only differences leave the server. */
export function compare(
  clickhouse: ClickHouse,
  plan: Plan,
  reruns: readonly Rerun[],
  window: Window,
): Promise<Bucket[]> {
  const { target, columns, measures, time } = plan;
  const names = columns.map(({ name }) => quoteName(name));
  const side = (isActual: number, from: string): string =>
    `SELECT ${[`${isActual} AS _vg_side`, ...names].join(', ')} FROM ${from} WHERE ${within(time?.sql, window)}`;
  const asStored = ({ feeder, select }: Rerun): string => {
    const values = columns.map((column) => {
      const name = quoteName(column.name);
      return `${feeder.outputs.has(column.name) ? `CAST(${name} AS ${column.type})` : defaultValueSql(column)} AS ${name}`;
    });
    return `(SELECT ${['1 AS _vg_one', ...values].join(', ')} FROM (${select}))`;
  };
  const sides = [...reruns.map((rerun) => side(0, asStored(rerun))), side(1, quoteTable(target))];

  const start = time ? `intDiv(${secondsOf(time.sql)}, ${BUCKET_SECONDS}) * ${BUCKET_SECONDS}` : 'toInt64(0)';
  const keys = ['_vg_start', ...plan.keys.map((_, at) => `_vg_key${at}`)].join(', ');
  const bySide = [
    `${start} AS _vg_start`,
    ...plan.keys.map((key, at) => `${key} AS _vg_key${at}`),
    ...measures.map(({ sql }, at) => `${sql} AS _vg_figure${at}`),
    `${plan.lasts} AS _vg_lasts`,
  ];
  const paired = [
    'countIf(_vg_side = 0) AS isExpected, countIf(_vg_side = 1) AS isActual, max(_vg_lasts) AS lasts',
    ...measures.map(
      (_, at) => `anyIf(_vg_figure${at}, _vg_side = 0) AS e${at}, anyIf(_vg_figure${at}, _vg_side = 1) AS a${at}`,
    ),
  ];
  const tally = measures.findIndex(({ kind }) => kind === 'tally');
  return clickhouse.rows<Bucket>(
    `SELECT _vg_start AS start, ${departureSql(plan)} AS departure,
            sum(toFloat64(${tally < 0 ? 'isExpected' : `e${tally}`})) AS expected,
            sum(toFloat64(${tally < 0 ? 'isActual' : `a${tally}`})) AS actual,
            groupArraySortedIf(${SAMPLES_A_BUCKET})(${sampleSql(keys, measures)}, departure != '') AS samples
     FROM (SELECT ${keys}, ${paired.join(', ')}
           FROM (SELECT _vg_side, ${bySide.join(', ')} FROM (${sides.join(' UNION ALL ')}) GROUP BY _vg_side, ${keys})
           GROUP BY ${keys})
     GROUP BY start, departure ORDER BY start`,
  );
}

function differsSql({ kind, tolerance }: Measure, at: number): string {
  const [expected, actual] = [`e${at}`, `a${at}`];
  if (kind === 'choice') return `NOT hasAll(${expected}, ${actual})`;
  if (tolerance === undefined) return `toString(tuple(${expected})) != toString(tuple(${actual}))`;
  // Sums that cancel out leave an error that is large beside their result, hence the 1.
  const [e, a] = [`toFloat64(${expected})`, `toFloat64(${actual})`];
  return `ifNull(abs(${e} - ${a}) > ${tolerance} * greatest(abs(${e}), abs(${a}), 1), 0)`;
}

function departureSql({ measures, keys }: Plan): string {
  const tallies = (sign: string): string[] =>
    measures.flatMap(({ kind }, at) => (kind === 'tally' ? `a${at} ${sign} e${at}` : []));
  const differences = measures.map((measure, at) =>
    measure.kind === 'sum' ? differsSql(measure, at) : `isExpected AND isActual AND ${differsSql(measure, at)}`,
  );
  const hasSum = measures.flatMap((measure, at) => (measure.kind === 'sum' ? differsSql(measure, at) : []));
  const matters = `(${['lasts', ...hasSum].join(' OR ')})`;
  // With no key, an aggregate writes a row of zeros for a block that its filter empties.
  const stray = keys.length > 0 ? `NOT isExpected AND ${matters}` : '0';
  return `multiIf(${[`NOT isActual AND ${matters}`, ...tallies('<')].join(' OR ')}, 'missing',
                  ${[stray, ...tallies('>')].join(' OR ')}, 'surplus',
                  ${['0', ...differences].join(' OR ')}, 'different', '')`;
}

function sampleSql(keys: string, measures: readonly Measure[]): string {
  const hash = (values: readonly string[]): string =>
    `toString(cityHash64(toString(tuple(${[keys, ...values].join(', ')}))))`;
  const steady = (value: string, { tolerance }: Measure): string => (tolerance ? `toFloat32(${value})` : value);
  const state = hash([
    'isExpected',
    'isActual',
    ...measures.flatMap((measure, at) => [steady(`e${at}`, measure), steady(`a${at}`, measure)]),
  ]);
  const gaps = measures.flatMap(({ kind, tolerance }, at) =>
    ['tally', 'sum'].includes(kind) && !tolerance ? `e${at} - a${at}` : [],
  );
  const hasGap = ['0', ...gaps.map((gap) => `${gap} != 0`)].join(' OR ');
  return `(${hash([])}, ${state}, if(${hasGap}, ${hash(gaps)}, ${state}))`;
}
