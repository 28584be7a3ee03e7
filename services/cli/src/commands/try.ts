import { splitJson } from '@viewgate/columns';
import { type KafkaRecord, partitionKey, type StreamConfig, UsageError } from '@viewgate/core';
import { type Trial, tryRecords } from '@viewgate/delivery';
import { placeOf } from '@viewgate/letters';
import { withStreams } from '../connect.ts';
import type { CommonOptions } from '../define.ts';
import { positiveNumber, readInput } from '../input.ts';
import { latestRecords } from '../latest-records.ts';
import { counted, excerpt, print, printJson } from '../output.ts';

interface Options extends CommonOptions {
  readonly limit: string;
}

export function main(options: Options, [file]: string[]): Promise<boolean> {
  const limit = positiveNumber('--limit', options.limit);
  return withStreams(options, async ([context, ...others]) => {
    if (!context || others.length > 0)
      throw new UsageError('The config has several streams: choose one with --stream.');
    const records =
      file === undefined ? await latestRecords(context, limit) : samplesIn(await readInput(file), context.stream);
    const trial = await tryRecords(context.pipeline, records);
    const messages = byMessage(trial, records, (record, index) =>
      file === undefined ? `${partitionKey(record)} at offset ${record.offset}` : `message ${index + 1}`,
    );
    const { unknownFields, missingColumns } = trial.counts;

    if (options.json) {
      await printJson({
        messages,
        unknownFields: Object.fromEntries(unknownFields),
        missingColumns: Object.fromEntries(missingColumns),
      });
    } else {
      const named = (label: string, names: ReadonlyMap<string, number>): string[] =>
        names.size > 0 ? [`${label}: ${[...names.keys()].join(', ')}`] : [];
      print(
        ...messages.flatMap(describe),
        ...named('Fields that no column takes', unknownFields),
        ...named('Columns that were not given', missingColumns),
        `${counted(records.length, 'message')} would give ${counted(trial.rows.length, 'row')} and ${counted(trial.misses.length, 'failure')}. Nothing was written.`,
      );
    }
    return trial.misses.length === 0;
  });
}

interface Outcome {
  readonly message: string;
  readonly rows: Omit<Trial['rows'][number], 'record'>[];
  readonly letters: (Omit<Trial['misses'][number], 'record'> & { readonly view?: string })[];
}

function byMessage(
  { rows, misses }: Trial,
  records: readonly KafkaRecord[],
  name: (record: KafkaRecord, index: number) => string,
): Outcome[] {
  const outcomes = records.map((record, index): Outcome => ({ message: name(record, index), rows: [], letters: [] }));
  for (const { record, ...row } of rows) outcomes[record]?.rows.push(row);
  for (const { record, ...miss } of misses) outcomes[record]?.letters.push({ ...miss, view: miss.path.at(-1) });
  return outcomes;
}

function describe({ message, rows, letters }: Outcome): string[] {
  const cells = (values: Outcome['rows'][number]['values']): string =>
    Object.entries(values)
      .map(([name, value]) => `${name}=${value === null ? 'NULL' : excerpt(value, 80)}`)
      .join('  ');
  return [
    message,
    ...rows.map(({ table, shard, values }) => `  row      ${table}${shard ? ` on ${shard}` : ''}  ${cells(values)}`),
    ...letters.map((miss) => `  letter   ${placeOf(miss)}: ${excerpt(miss.error.message, 300)}`),
    ...(rows.length + letters.length === 0 ? ['  nothing  a tombstone, or dropped by a route'] : []),
  ];
}

/** JSON holds any number of messages. For a binary format, anything else is one message as Kafka would carry it. */
function samplesIn(bytes: Buffer, { format, limits, topic }: StreamConfig): KafkaRecord[] {
  const spans = splitJson(bytes, { ...limits, bad_items: Number.POSITIVE_INFINITY });
  const isJson = format === 'json' || (bytes[0] !== 0 && spans.every(({ error }) => error === undefined));
  const headers = isJson ? [{ key: Buffer.from('content-type'), value: Buffer.from('application/json') }] : [];
  const values = isJson ? spans.map(({ start, end }) => bytes.subarray(start, end)) : [bytes];
  return values.map((value, offset) => ({
    topic: topic?.[0] ?? '',
    partition: 0,
    offset,
    timestamp: Date.now(),
    key: null,
    headers,
    value,
  }));
}
