import { type Bench, freshName } from './bench.ts';
import { Hits } from './hits.ts';
import type { Measurement } from './measurement.ts';
import { memoryTarget, rateTarget, type Scenario } from './scenario.ts';
import { cleanIngest } from './scenarios/speed.ts';
import { withViewgate } from './viewgate.ts';

export interface Encoding {
  readonly format: 'avro' | 'protobuf';
  readonly schema: string;
  /** What follows the schema's id in a message. `ts` is in milliseconds since the epoch. */
  encode(event: { ts: number }): Uint8Array;
}

/** The events of `Hits` in a binary format, each behind a registry header. */
class EncodedHits extends Hits {
  override readonly name: string;
  readonly hex = true;

  constructor(
    bench: Bench,
    private readonly encoding: Encoding,
    private readonly schemaId: number,
  ) {
    super(bench);
    this.name = `hits_${encoding.format}`;
  }

  override async *messages(): AsyncIterable<Buffer> {
    const header = this.schemaId.toString(16).padStart(10, '0');
    for await (const piece of super.messages()) {
      const lines = piece.toString().trimEnd().split('\n');
      yield Buffer.from(lines.map((line) => `${header}${this.#toHex(JSON.parse(line))}\n`).join(''));
    }
  }

  #toHex(event: { ts: string }): string {
    return Buffer.from(this.encoding.encode({ ...event, ts: Date.parse(event.ts) })).toString('hex');
  }
}

export function comparedWithJson(encoding: Encoding): Scenario {
  const { format } = encoding;
  return {
    description: `the events of speed as ${format}, through the schema registry`,
    measure: async (bench) => {
      const json = await cleanIngest(bench);
      const hits = new EncodedHits(bench, encoding, await register(bench, encoding));
      return { json, [format]: await withViewgate(bench, hits, (viewgate) => viewgate.ingest(), { format }) };
    },
    targets: (measured) => {
      const { json, [format]: binary } = measured as Record<'json' | typeof format, Measurement>;
      return [rateTarget(`${format} / json`, binary, json, 1), memoryTarget(format, binary)];
    },
  };
}

async function register({ stack }: Bench, { format, schema }: Encoding): Promise<number> {
  const response = await fetch(`${stack.registry}/subjects/${freshName(format)}/versions`, {
    method: 'POST',
    headers: { 'content-type': 'application/vnd.schemaregistry.v1+json' },
    body: JSON.stringify({ schemaType: format.toUpperCase(), schema }),
  });
  if (!response.ok) throw new Error(`The registry refused the ${format} schema: ${await response.text()}`);
  return ((await response.json()) as { id: number }).id;
}
