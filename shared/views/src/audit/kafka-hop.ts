import { type ClickHouse, columnsBehind, quoteName, quoteTable, type Table } from '@viewgate/clickhouse';
import { type ColumnSpec, type StreamConfig, tablesOf } from '@viewgate/core';
import type { Pipeline } from '@viewgate/delivery';
import {
  type AuditedStream,
  type Finding,
  figure,
  type Outcome,
  type Period,
  periodOf,
  unjudged,
  type Window,
} from './hop.ts';
import type { Letters } from './letter-book.ts';
import { deliveredRanges, type StagedRows, stageRecords } from './records.ts';
import { Scratch } from './scratch.ts';
import {
  columnsIn,
  engineColumnsOf,
  expiriesOf,
  isAliveSql,
  keyColumnsOf,
  mergingOf,
  repeatableColumnsOf,
  rowHash,
  secondsOf,
  timeColumnAmong,
} from './tables.ts';
import type { Inquiry } from './view-hop.ts';

/** How a row of a record is recognised in the table. */
interface Identity {
  readonly columns: readonly ColumnSpec[];
  /** Whether the table keeps only one of the rows that are alike. */
  readonly isSet: boolean;
}

const GAPS = { missing: 'needed - held', doubled: 'held - given' } as const;

interface Tally {
  readonly due: number;
  /** How many rows are missing or doubled, and the times of the first and the last. */
  readonly gap: number;
  readonly first: number;
  readonly last: number;
}

/** Looks up in each table the rows of records whose blocks are closed, so nothing here is under way. By table. */
export async function auditRecords(
  context: AuditedStream,
  { survey, flow, pipelines }: Inquiry,
  scratch: Scratch,
  otherShards: readonly ClickHouse[],
  window: Window,
  signal: AbortSignal | undefined,
): Promise<Map<string, Outcome>> {
  const { stream } = context;
  const delivered = await deliveredRanges(context, window);
  // After the offsets, so that every letter of those records is written.
  const before = await flow.mark();
  const letters = before.letters[0] as Letters;
  const layout = await (pipelines[0] as Pipeline).readLayout(signal);
  const staged = await stageRecords(context, scratch, layout, delivered, letters, signal);

  const auditTable = async (table: Table): Promise<Outcome> => {
    if (staged.counts.records === 0) return unjudged('Kafka holds no delivered records in the window.');
    if (letters.isPartial) return unjudged('There are too many letters to account for.');
    const identity = identityOf(stream, table, survey.alteredAt(table) > delivered.firstBlockAt);
    if (typeof identity === 'string') return unjudged(`${table.name} ${identity}.`);
    const rows = staged.tables.get(table.name) as StagedRows;
    const found = await lookUp(scratch, otherShards, table, rows, identity, 'missing');
    const findings: Finding[] = [];
    if (found.gap > 0) {
      findings.push({
        kind: 'missing',
        message: `${table.name} lacks ${figure(found.gap)} of the ${figure(found.due)} rows that delivered records give, and they have no letter.`,
        fix: 'Look for a DELETE, a dropped partition or a `resume --skip`. If it was meant, this ends once the window has moved past those records.',
        period: periodIn(found),
      });
    }

    // A row that is there twice may have come twice, unless every record that there ever was has been counted.
    const isOnlyWriter = survey.strangersOf(table).length + survey.viewsInto(table).length === 1;
    let knowsCopies =
      delivered.isEverything && staged.isWhole && isOnlyWriter && !identity.isSet && stream.delivery === 'exactly_once';
    const whole = { columns: repeatableColumnsOf(table), isSet: false };
    const copies = knowsCopies ? await lookUp(scratch, otherShards, table, rows, whole, 'doubled') : undefined;
    if (copies && copies.gap > 0) {
      const [after, { ranges, isEverything }] = [await flow.mark(), await deliveredRanges(context, window)];
      knowsCopies =
        isEverything && after.letters[0] === letters && JSON.stringify(ranges) === JSON.stringify(delivered.ranges);
      if (knowsCopies) {
        findings.push({
          kind: 'surplus',
          message: `${table.name} holds ${figure(copies.gap)} more copies of rows than the records give.`,
          fix: 'Look for a `viewgate seek` or another reset of the offsets, a `resume --resend` or an insert by hand.',
          period: periodIn(copies),
        });
      }
    }
    return {
      findings,
      judged: true,
      reasons: knowsCopies ? [] : ['Doubled rows are not looked for, since equal rows may have come from elsewhere.'],
      window: periodOf(window),
      unit: identity.isSet ? 'keys' : 'rows',
      expected: found.due,
      actual: found.due - found.gap + (knowsCopies ? (copies?.gap ?? 0) : 0),
      lettered: rows.lettered,
    };
  };

  const outcomes = new Map<string, Outcome>();
  for (const [name, { root }] of layout.graphs) {
    const outcome = await auditTable(root);
    outcomes.set(name, { ...outcome, findings: [...delivered.findings, ...outcome.findings], kafka: staged.counts });
  }
  return outcomes;
}

function periodIn({ first, last }: Tally): Period | undefined {
  return last > 0 ? periodOf({ since: first, until: last + 1 }) : undefined;
}

/** Key columns, which no ALTER and no UPDATE can change. Or else why the table's rows cannot be recognised. */
function identityOf(stream: StreamConfig, table: Table, isAltered: boolean): Identity | string {
  const merging = mergingOf(table);
  if (merging === 'discards') return 'is a Null table, which stores no rows';
  if (merging === 'sums' || merging === 'collapses') return `is a ${table.engine}, whose merges can remove a key`;
  const repeatable = repeatableColumnsOf(table);
  const isLossy = expiriesOf(table).length > 0;
  if (stream.dedupe) {
    const columns = repeatable.filter(({ name }) => stream.dedupe?.key?.includes(name));
    const isKept =
      columns.length === stream.dedupe.key?.length && merging === 'keeps' && !isLossy && tablesOf(stream).length === 1;
    return isKept ? { columns, isSet: true } : 'does not show which records were dropped as duplicates';
  }
  if (merging !== 'keeps') {
    const keys = columnsIn(table, table.sortingKey);
    const isBare = keys.every(({ name }) => keyColumnsOf(table).includes(name));
    const hasDeletes = engineColumnsOf(table).length > 1;
    if (!isBare || isLossy || hasDeletes) return `is a ${table.engine} whose keys may be gone`;
    return { columns: repeatable.filter((column) => keys.includes(column)), isSet: true };
  }
  const keyed = columnsBehind(table, `${table.sortingKey} ${table.partitionKey}`);
  const time = isAltered ? undefined : timeColumnAmong(table, repeatable);
  const columns = repeatable.filter((column) => keyed.includes(column) || column === time);
  return { columns: columns.length > 0 || isAltered ? columns : repeatable, isSet: false };
}

async function lookUp(
  scratch: Scratch,
  otherShards: readonly ClickHouse[],
  table: Table,
  rows: StagedRows,
  { columns, isSet }: Identity,
  sought: keyof typeof GAPS,
): Promise<Tally> {
  const hash = rowHash(columns);
  const [shown, bounding] = [table.columns, columns].map((among) => timeColumnAmong(table, among));
  const seconds = shown ? secondsOf(quoteName(shown.name)) : 'toInt64(0)';
  const time = bounding ? quoteName(bounding.name) : 'toUInt8(0)';
  const wanted = `SELECT ${hash} AS _vg_wanted, ${time} AS _vg_time FROM ${rows.due}`;
  const heldAmong = (list: string): string => {
    const bound = (end: string): string => `(SELECT ${end}(_vg_time) FROM ${list})`;
    const range = bounding ? `${time} BETWEEN ${bound('min')} AND ${bound('max')}` : '1';
    return `SELECT ${hash} AS _vg_held FROM ${quoteTable(table)} WHERE ${range} AND ${hash} IN (SELECT _vg_wanted FROM ${list})`;
  };
  const held = [heldAmong(`(${wanted})`)];
  for (const shard of otherShards) {
    const found = await Scratch.use(shard, async (there) => {
      const list = await there.fetch(scratch, wanted, { _vg_wanted: 'UInt64', _vg_time: bounding?.type ?? 'UInt8' });
      return scratch.fetch(there, heldAmong(list), { _vg_held: 'UInt64' });
    });
    held.push(`SELECT _vg_held FROM ${found}`);
  }
  const [tally] = await scratch.clickhouse.with({ empty_result_for_aggregation_by_empty_set: 0 }).rows<Tally>(
    `SELECT sum(needed) AS due, sum(greatest(${GAPS[sought]}, 0)) AS gap,
            minIf(at, ${GAPS[sought]} > 0) AS first, maxIf(at, ${GAPS[sought]} > 0) AS last
     FROM (SELECT ${isSet ? "toUInt64(countIf(_vg_side = 'due') > 0)" : "countIf(_vg_side = 'due')"} AS needed,
                  countIf(_vg_side != 'held') AS given,
                  countIf(_vg_side = 'held') AS held, max(_vg_at) AS at
           FROM (SELECT if(${isAliveSql(table)}, 'due', 'expiring') AS _vg_side, ${hash} AS _vg_hash, ${seconds} AS _vg_at FROM ${rows.due}
                 UNION ALL SELECT 'replayed', ${hash}, ${seconds} FROM ${rows.replayed}
                 UNION ALL SELECT 'held', _vg_held, toInt64(0) FROM (${held.join(' UNION ALL ')}))
           GROUP BY _vg_hash)`,
  );
  return tally as Tally;
}
