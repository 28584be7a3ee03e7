import type { Bench } from '../bench.ts';
import { type EngineReader, JSON_EACH_ROW, JSON_EXTRACT } from '../engine.ts';
import { hitsDataset } from '../hits.ts';
import { type Recipe, Workload } from '../workload.ts';
import { AVRO, AVRO_READER, PROTOBUF, PROTOBUF_READER } from './encodings.ts';
import { ARRAYS, DECIMALS, DOCUMENTS, ESCAPES, FLOATS, logsOf, MAPS, NARROW, TINY, WIDE } from './shapes.ts';
import { PARTLY_ASCII, PRETTY, SHUFFLED, SPARSE } from './spellings.ts';

/** What it leaves unsaid is as in `speed`. */
export interface Input extends Partial<Omit<Recipe, 'rows'>> {
  readonly description: string;
  /** Of a full workload's rows, so that each input takes a few seconds. */
  readonly share?: number;
  /** It holds the events of `speed`, and must be read at least as fast as their JSON. */
  readonly rivalsJson?: boolean;
  /** The ways in which the Kafka engine is tried. */
  readonly readers?: readonly EngineReader[];
}

const EITHER = [JSON_EXTRACT, JSON_EACH_ROW];
const WITH_GAPS = hitsDataset({
  replace: `if(cityHash64(trace_id, 1) % 3 = 0, '', country) AS country, if(cityHash64(trace_id, 2) % 3 = 0, 0, bytes) AS bytes,
    if(cityHash64(trace_id, 3) % 3 = 0, 0, user_id) AS user_id`,
});

// biome-ignore format: a table, with one input a line
export const INPUTS: Readonly<Record<string, Input>> = {
  narrow: { description: '5 columns', dataset: NARROW, share: 1.5, readers: EITHER },
  wide: { description: '200 columns', dataset: WIDE, share: 0.04, readers: EITHER },
  'size-50b': { description: 'messages of 50 bytes', dataset: TINY, share: 2, readers: EITHER },
  'size-2kb': { description: 'messages of 2 kB', dataset: logsOf(2_000), share: 0.08, readers: EITHER },
  'size-100kb': { description: 'messages of 100 kB', dataset: logsOf(100_000), share: 0.0016, readers: EITHER },
  escapes: { description: 'long strings, escapes and accents', dataset: ESCAPES, spelling: PARTLY_ASCII, share: 0.16, readers: EITHER },
  floats: { description: '10 floats of up to 17 digits', dataset: FLOATS, share: 0.4, readers: EITHER },
  decimals: { description: '8 decimals', dataset: DECIMALS, share: 0.5, readers: EITHER },
  maps: { description: '2 maps', dataset: MAPS, share: 0.4, readers: EITHER },
  arrays: { description: '3 arrays, one of them nested', dataset: ARRAYS, share: 0.4, readers: EITHER },
  'json-column': { description: 'a JSON column', dataset: DOCUMENTS, share: 0.3, readers: EITHER },
  'keys-shuffled': { description: 'keys in changing order', spelling: SHUFFLED, share: 0.75, readers: EITHER },
  'keys-sparse': { description: 'keys missing and unknown', dataset: WITH_GAPS, spelling: SPARSE, share: 0.75, readers: EITHER },
  pretty: { description: 'pretty-printed JSON', spelling: PRETTY, share: 0.75, readers: EITHER },
  avro: { description: 'Avro, through the registry', spelling: AVRO, readers: [AVRO_READER], rivalsJson: true },
  protobuf: { description: 'Protobuf, through the registry', spelling: PROTOBUF, readers: [PROTOBUF_READER], rivalsJson: true },
  'codec-none': { description: 'no compression', codec: 'none' },
  'codec-gzip': { description: 'gzip', codec: 'gzip', share: 0.75 },
  'codec-snappy': { description: 'snappy', codec: 'snappy' },
  'codec-zstd': { description: 'zstd', codec: 'zstd', share: 0.75 },
  'batch-1': { description: 'producer batches of 1', batchRecords: 1, share: 0.5 },
  'batch-10000': { description: 'producer batches of 10,000', batchRecords: 10_000 },
  'partitions-1': { description: '1 partition', partitions: 1, share: 0.75 },
  'partitions-256': { description: '256 partitions', partitions: 256 },
  'views-0': { description: 'no views', dataset: hitsDataset({ views: 0 }) },
  'views-7': { description: '7 views', dataset: hitsDataset({ views: 7 }) },
};

export function workloadOf(bench: Bench, { dataset = hitsDataset(), share = 1, ...input }: Input): Workload {
  return new Workload(bench, { ...input, dataset, rows: Math.ceil(bench.rows * share) });
}
