import { ByteTable } from '../storage/byte-table.ts';
import { ByteBuffer } from '../storage/bytes.ts';
import { type Recording, Tag } from '../values/recording.ts';
import type { Problem } from './column.ts';
import { INT64, type Inferred, infer, type Scalar, STRING } from './inference.ts';
import type { Converter } from './recorded.ts';

const Code = { nothing: 0x00, array: 0x1e, nullable: 0x23, dynamic: 0x2b, json: 0x30 } as const;
const MOST_REMEMBERED_PATHS = 50_000;
/** The server refuses a type of many more parts than this. */
const DEEPEST_ARRAY = 200;

/** The parameters of a JSON type. */
export interface JsonLimits {
  readonly paths: number;
  readonly types: number;
}

export const DEFAULT_JSON_LIMITS: JsonLimits = { paths: 1024, types: 32 };

/** A path of a JSON type that is declared with a type, or as one to skip. */
export type DeclaredPaths = (path: string) => Converter | 'skip' | undefined;

interface Leaf {
  readonly path: number;
  readonly node: number;
}

/**
 * Spells recorded values in the binary forms of Dynamic and JSON, where each value carries its type. Sent as text, they
 * would be parsed by the server, which throws on some values and changes others.
 */
export class DynamicEncoder {
  private readonly converters: Map<Scalar, Converter> = new Map();
  private readonly paths: ByteTable = new ByteTable();
  private readonly path: ByteBuffer = new ByteBuffer();
  /** By path: the last object that had it, and what the column declares for it. */
  private lastObject: number[] = [];
  private declarations: (Converter | 'skip' | undefined)[] = [];
  private objects = 0;

  constructor(
    private readonly recording: Recording,
    private readonly problem: Problem,
    private readonly converterFor: (type: string) => Converter,
    private readonly declared?: DeclaredPaths,
  ) {}

  /** Call it between values. */
  forgetIfFull(): void {
    if (this.paths.size < MOST_REMEMBERED_PATHS && this.paths.data.length < MOST_REMEMBERED_PATHS * 100) return;
    this.paths.clear();
    this.lastObject = [];
    this.declarations = [];
  }

  /** `limits` are those of any JSON type inside. */
  writeDynamic(out: ByteBuffer, node: number, limits: JsonLimits): void {
    const type = infer(this.recording, node);
    if (type.kind === 'scalar') {
      writeCode(out, type);
      this.writeScalar(out, node, type);
    } else if (type.kind === 'nothing') out.byte(Code.nothing);
    else {
      this.writeType(out, type, limits, 0);
      this.writeValue(out, node, type, limits);
    }
  }

  writeObject(out: ByteBuffer, node: number, limits: JsonLimits, outermost: boolean): void {
    const leaves: Leaf[] = [];
    this.objects++;
    this.path.length = 0;
    this.flatten(node, leaves, outermost, false);
    const inner = { paths: limits.paths >> 2, types: limits.types >> 1 };
    const { data, ends } = this.paths;
    out.varint(leaves.length);
    for (const { path, node: value } of leaves) {
      out.varint(ends.values[path]! - ends.startOf(path));
      out.copyFrom(data, ends.startOf(path), ends.values[path]!);
      const declared = outermost ? this.declarations[path] : undefined;
      if (typeof declared !== 'object') this.writeDynamic(out, value, inner);
      else {
        const cause = declared.convert(this.recording, value, out);
        if (cause !== undefined) this.problem.note(`at ${this.nameOf(path)}, ${cause}`);
      }
    }
  }

  private flatten(object: number, leaves: Leaf[], outermost: boolean, dotted: boolean): void {
    const { recording } = this;
    const prefix = this.path.length;
    for (
      let key = recording.startOf(object);
      key < recording.endOf(object);
      key = recording.endOf(recording.endOf(key))
    ) {
      const node = recording.endOf(key);
      const tag = recording.tagOf(node);
      if (tag === Tag.null) continue;
      // Most members need no path spelled: theirs is their name, and has been seen before.
      const isOwnPath = !dotted && tag !== Tag.object;
      let path = isOwnPath ? this.paths.findViewed(recording.tape.view, recording.startOf(key), node) : -1;
      if (path < 0) {
        this.path.length = prefix;
        if (dotted) this.path.byte(0x2e);
        this.path.copyFrom(recording.tape, recording.startOf(key), node);
        path = this.internPath();
      }
      const declared = outermost ? this.declarations[path] : undefined;
      if (path < 0 || declared === 'skip') continue;
      if (tag === Tag.object && declared === undefined) this.flatten(node, leaves, outermost, true);
      else if (this.lastObject[path] === this.objects) this.problem.note('it has the same path twice');
      else {
        this.lastObject[path] = this.objects;
        leaves.push({ path, node });
      }
    }
  }

  /** Each leaf repeats the names above it, so long ones would make a small message huge. */
  private internPath(): number {
    if (this.path.length > 4096) {
      this.problem.note('it has a path longer than 4096 bytes');
      return -1;
    }
    const path = this.paths.intern(this.path.bytes, 0, this.path.length);
    if (path === this.lastObject.length) {
      this.lastObject.push(0);
      this.declarations.push(this.declared?.(this.nameOf(path)));
    }
    return path;
  }

  private nameOf(path: number): string {
    return this.paths.data.bytes.toString('utf8', this.paths.ends.startOf(path), this.paths.ends.values[path]);
  }

  private writeType(out: ByteBuffer, type: Inferred, limits: JsonLimits, depth: number): void {
    if (type.kind === 'array') {
      if (depth === DEEPEST_ARRAY) this.problem.note(`it has arrays nested deeper than ${DEEPEST_ARRAY} levels`);
      out.byte(Code.array);
      this.writeType(out, type.element, limits, depth + 1);
    } else if (type.kind === 'object') {
      out.byte(Code.json);
      out.byte(0);
      out.varint(limits.paths);
      // After the number of types come those of typed paths, skipped paths and skipped patterns.
      for (const count of [limits.types, 0, 0, 0]) out.byte(count);
    } else if (type.kind === 'mixed') {
      out.byte(Code.dynamic);
      out.byte(DEFAULT_JSON_LIMITS.types);
    } else {
      if (depth > 0) out.byte(Code.nullable);
      writeCode(out, type.kind === 'scalar' ? type : STRING);
    }
  }

  private writeValue(out: ByteBuffer, node: number, type: Inferred, limits: JsonLimits): void {
    if (type.kind === 'scalar') this.writeScalar(out, node, type);
    else if (type.kind === 'array') this.writeArray(out, node, type.element, limits);
    else if (type.kind === 'object') this.writeObject(out, node, limits, false);
    else if (type.kind === 'mixed') this.writeDynamic(out, node, limits);
  }

  private writeArray(out: ByteBuffer, array: number, element: Inferred, limits: JsonLimits): void {
    const { recording } = this;
    const end = recording.endOf(array);
    let count = 0;
    for (let node = recording.startOf(array); node < end; node = recording.endOf(node)) count++;
    out.varint(count);
    const nullable = element.kind === 'scalar' || element.kind === 'nothing';
    for (let node = recording.startOf(array); node < end; node = recording.endOf(node)) {
      const isNull = nullable && recording.tagOf(node) === Tag.null;
      if (nullable) out.byte(isNull ? 1 : 0);
      if (!isNull) this.writeValue(out, node, element, limits);
    }
  }

  private writeScalar(out: ByteBuffer, node: number, type: Scalar): void {
    const { recording } = this;
    const tag = recording.tagOf(node);
    if (tag === Tag.text) {
      out.varint(recording.endOf(node) - recording.startOf(node));
      out.copyFrom(recording.tape, recording.startOf(node), recording.endOf(node));
    } else if (tag === Tag.integer && type === INT64) {
      out.int64(recording.tape.view.getFloat64(recording.startOf(node), true));
    } else if (tag === Tag.true || tag === Tag.false) out.byte(tag === Tag.true ? 1 : 0);
    else {
      if (!this.converters.has(type)) this.converters.set(type, this.converterFor(type.name));
      const cause = this.converters.get(type)!.convert(recording, node, out);
      if (cause !== undefined) this.problem.note(cause);
    }
  }
}

function writeCode(out: ByteBuffer, { code }: Scalar): void {
  for (let i = 0; i < code.length; i++) out.byte(code[i]!);
}
