import { JsonScanner } from '../json/scanner.ts';
import type { ByteBuffer } from '../storage/bytes.ts';
import { Tag } from '../values/recording.ts';
import type { Problem } from './column.ts';
import { DEFAULT_JSON_LIMITS, type DeclaredPaths, DynamicEncoder, type JsonLimits } from './dynamic.ts';
import { type Converter, RecordedColumn } from './recorded.ts';

export interface SemistructuredOptions {
  readonly problem: Problem;
  readonly nesting: number;
  converterFor(type: string): Converter;
}

export class DynamicColumn extends RecordedColumn {
  private readonly encoder: DynamicEncoder;

  constructor({ problem, converterFor }: SemistructuredOptions) {
    super('Dynamic', problem);
    this.encoder = new DynamicEncoder(this.recording, problem, converterFor);
  }

  override get nullable(): boolean {
    return true;
  }

  protected encode(out: ByteBuffer): void {
    this.encoder.forgetIfFull();
    this.encoder.writeDynamic(out, 0, DEFAULT_JSON_LIMITS);
  }
}

/** Takes an object, or a string that holds one. */
export class JsonColumn extends RecordedColumn {
  private readonly encoder: DynamicEncoder;
  private readonly scanner: JsonScanner;

  constructor(
    { problem, nesting, converterFor }: SemistructuredOptions,
    private readonly limits: JsonLimits,
    declared: DeclaredPaths,
  ) {
    super('JSON', problem);
    this.encoder = new DynamicEncoder(this.recording, problem, converterFor, declared);
    this.scanner = new JsonScanner(nesting);
  }

  override text(bytes: Buffer, start: number, end: number): void {
    this.scanner.open(bytes, end);
    const after = this.scanner.value(this.scanner.skipSpace(start), this.recording.reset(), 0);
    if (after < 0 || this.scanner.skipSpace(after) < end) this.problem.note('it is a string that holds no JSON object');
  }

  protected encode(out: ByteBuffer): void {
    const tag = this.recording.tagOf(0);
    this.encoder.forgetIfFull();
    if (tag === Tag.object) this.encoder.writeObject(out, 0, this.limits, true);
    else if (tag === Tag.null) out.varint(0);
    else this.problem.note('it is not an object');
  }
}
