import type { Lane } from '../mapping/lane.ts';
import { BytePattern } from '../storage/byte-pattern.ts';
import { ByteTable } from '../storage/byte-table.ts';
import { NO_RUN, type Run } from '../types/tokens.ts';
import { DISCARD, type Members, type Writer } from './writer.ts';

const MAX_LEARNT_NAMES = 2048;
const MAX_LEARNT_NAME_BYTES = 200;
/** Stands for the unknown fields that are too many or too long to be named. */
export const OTHER_FIELDS = '(other)';

/** Somewhere that a named value goes. */
export interface Target {
  /** `exact` is false if the name differed in letter case. */
  begin(exact: boolean): Writer;
  /** Set if the target is one. */
  readonly lane?: Lane;
}

/** One spelling of a member's name, and where its values go. */
export class Field {
  /** How often an unknown field was met. */
  hits = 0;
  rememberedHits = 0;
  /** The field that followed this one last time. */
  next: Field | undefined = undefined;
  /** How JSON last wrote the name, with its quotes, its colon and the white space around them. */
  readonly spelling: BytePattern = new BytePattern();
  readonly lane: Lane | undefined;

  constructor(
    readonly name: string,
    readonly target: Target | undefined,
    private readonly exact: boolean,
    /** Its place among the names that have been learnt, or -1. */
    readonly number = -1,
  ) {
    this.lane = number < 0 ? undefined : target?.lane;
  }

  /** Says that the member is present. Call it anew for each value, and give the result exactly one. */
  begin(): Writer {
    if (this.target !== undefined) return this.target.begin(this.exact);
    this.hits++;
    return DISCARD;
  }
}

/**
 * The members of an object whose names are known beforehand: a row, a step of a path, a named tuple. A reader whose
 * `beginObject` returned one of these may look each `Field` up once, and keep it for as long as it meets this object.
 */
export class Fields implements Members {
  /** The field that came first last time. */
  first: Field | undefined = undefined;
  /** Field numbers, for a reader to guess from by a name's first bytes. */
  readonly hints: Uint16Array = new Uint16Array(64);
  /** That of its lanes. */
  readonly run: Run;
  /** By number. */
  readonly known: Field[] = [];
  private readonly names: ByteTable = new ByteTable();
  private readonly unknown: Field[];
  private readonly byLowerCase: Map<string, Target> = new Map();
  private readonly other: Field = new Field(OTHER_FIELDS, undefined, false);

  constructor(
    private readonly targets: ReadonlyMap<string, Target>,
    private readonly onEnd?: () => void,
  ) {
    this.unknown = [this.other];
    this.run = [...targets.values()].find(({ lane }) => lane)?.lane?.run ?? NO_RUN;
    for (const [name, target] of targets) {
      if (!this.byLowerCase.has(name.toLowerCase())) this.byLowerCase.set(name.toLowerCase(), target);
      const bytes = Buffer.from(name);
      const number = this.names.intern(bytes, 0, bytes.length);
      this.known[number] = new Field(name, target, true, number);
    }
  }

  find(bytes: Buffer, start: number, end: number): Field {
    const entry = this.names.find(bytes, start, end);
    return entry >= 0 ? this.known[entry]! : this.learn(bytes, start, end);
  }

  member(bytes: Buffer, start: number, end: number): Writer {
    return this.find(bytes, start, end).begin();
  }

  endObject(): void {
    this.onEnd?.();
  }

  /** Reports the unknown fields met since the last call. */
  drainUnknown(report: (name: string, hits: number) => void): void {
    for (const field of this.unknown) {
      if (field.hits > 0) report(field.name, field.hits);
      field.hits = 0;
    }
  }

  rememberHits(): void {
    for (const field of this.unknown) field.rememberedHits = field.hits;
  }

  get hasNewHits(): boolean {
    return this.unknown.some(({ hits, rememberedHits }) => hits !== rememberedHits);
  }

  /** For events that will be read again. */
  restoreHits(): void {
    for (const field of this.unknown) field.hits = field.rememberedHits;
  }

  private learn(bytes: Buffer, start: number, end: number): Field {
    const name = bytes.toString('utf8', start, end);
    const target = this.byLowerCase.get(name.toLowerCase());
    if (this.known.length >= this.targets.size + MAX_LEARNT_NAMES || end - start > MAX_LEARNT_NAME_BYTES) {
      return target === undefined ? this.other : new Field(name, target, false);
    }
    const field = new Field(name, target, false, this.names.intern(bytes, start, end));
    if (target === undefined) this.unknown.splice(-1, 0, field);
    this.known[field.number] = field;
    return field;
  }
}
