import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { freshDatabase, stackAddresses } from '@viewgate/stack/testing';
import fc from 'fast-check';
import { expect, onTestFinished } from 'vitest';
import { columnsOf, type Events, framed } from './binary-samples.ts';
import { createTable, decode, decoderFor, type Input, insert } from './harness.ts';
import { register } from './registry-fixtures.ts';

const EXACT_JSON = {
  output_format_json_quote_64bit_integers: 1,
  output_format_json_quote_decimals: 1,
  output_format_decimal_trailing_zeros: 1,
  max_threads: 1,
};

/** Decodes the messages as one block, with the stack's registry, and reads the rows back from ClickHouse. */
export async function store(columns: string, config: object, inputs: readonly Input[]) {
  const db = await freshDatabase();
  const table = await createTable(db, columns);
  const block = await decode(await decoderFor(table, config, { url: stackAddresses().registry }), inputs);
  for (const rows of block.tables) await insert(db, rows);
  return {
    rows: await db.rows(`SELECT * FROM ${table.name}`, EXACT_JSON),
    letters: block.rejections.map(({ message }) => message),
  };
}

/** Writes the files into a folder that goes when the test ends, and gives the path of the first. */
export async function schemaFile(files: Record<string, string>): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), 'viewgate-schemas-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  for (const [name, text] of Object.entries(files)) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), text);
  }
  return join(folder, Object.keys(files)[0]!);
}

export async function expectRoundTrips(format: 'avro' | 'protobuf', events: fc.Arbitrary<Events>): Promise<void> {
  for (const [seed, { fields, values, schema, write }] of fc.sample(events, { seed: 5, numRuns: 25 }).entries()) {
    const { id } = await register(format.toUpperCase(), schema);
    const samples = fc.sample(values, { seed, numRuns: 40 });
    const messages = samples.map(({ sent }) => framed(id, format === 'avro' ? [] : [0], write(sent)));
    expect(await store(columnsOf(fields), { format }, messages), schema).toEqual({
      rows: samples.map(({ stored }) => stored),
      letters: [],
    });
  }
}
