import { ByteTable } from '../storage/byte-table.ts';
import { digits } from '../values/digits.ts';
import type { Family, Problem } from './column.ts';
import { FixedColumn, putInteger } from './fixed.ts';
import { BOOL, type Tokens } from './tokens.ts';

const TRUE = /^ *(?:true|t|yes|y|on) *$/i;
const FALSE = /^ *(?:false|f|no|n|off) *$/i;

/** The small whole number that the text spells, or NaN. */
function smallInteger(bytes: Buffer, start: number, end: number): number {
  const whole = digits.scan(bytes, start, end) && digits.count <= digits.point && digits.point <= 10;
  return whole ? Number(digits.leading(digits.point)) : Number.NaN;
}

export class BoolColumn extends FixedColumn {
  readonly family: Family = 'bool';

  constructor(problem: Problem) {
    super('Bool', problem, 1);
  }

  override bool(value: boolean): void {
    this.data.byte(value ? 1 : 0);
  }

  override takeTokens({ words }: Tokens, from: number, to: number): number {
    let at = from;
    for (; at < to && words[at + 1] === BOOL; at += 2) this.data.byte(words[at]!);
    return at;
  }

  override integer(value: number): void {
    if (value === 0 || value === 1) this.data.byte(value);
    else this.problem.note('it is neither true nor false');
  }

  override numberText(bytes: Buffer, start: number, end: number): void {
    this.integer(smallInteger(bytes, start, end));
  }

  override text(bytes: Buffer, start: number, end: number): void {
    const word = end - start < 16 ? bytes.toString('latin1', start, end) : '';
    this.integer(TRUE.test(word) ? 1 : FALSE.test(word) ? 0 : smallInteger(bytes, start, end));
  }
}

/** A string is first taken for a name and a number for a value, and failing that, each for the other. */
export class EnumColumn extends FixedColumn {
  readonly family: Family = 'other';
  private readonly names: ByteTable = new ByteTable();
  private readonly valueOfName: number[] = [];
  private readonly values: ReadonlySet<number>;
  private readonly least: number;

  constructor(problem: Problem, width: number, members: ReadonlyMap<string, number>) {
    const list = [...members].map(([name, value]) => `'${name.replace(/[\\']/g, '\\$&')}' = ${value}`);
    super(`Enum${width * 8}(${list.join(', ')})`, problem, width);
    for (const [name, value] of members) {
      const bytes = Buffer.from(name);
      this.valueOfName[this.names.intern(bytes, 0, bytes.length)] = value;
    }
    this.values = new Set(members.values());
    this.least = this.valueOfName.reduce((least, value) => Math.min(least, value));
  }

  override text(bytes: Buffer, start: number, end: number): void {
    this.put(this.named(bytes, start, end) ?? this.numbered(bytes, start, end));
  }

  override numberText(bytes: Buffer, start: number, end: number): void {
    this.put(this.numbered(bytes, start, end) ?? this.named(bytes, start, end));
  }

  override integer(value: number): void {
    if (this.values.has(value)) this.put(value);
    else super.integer(value);
  }

  /** Only by name: a schema's numbers need not be the column's. */
  override symbol(name: Buffer): void {
    this.put(this.named(name, 0, name.length));
  }

  override bool(value: boolean): void {
    this.string(String(value));
  }

  protected override zeros(count: number): void {
    for (let i = 0; i < count; i++) this.put(this.least);
  }

  private named(bytes: Buffer, start: number, end: number): number | undefined {
    const entry = this.names.find(bytes, start, end);
    return entry < 0 ? undefined : this.valueOfName[entry];
  }

  private numbered(bytes: Buffer, start: number, end: number): number | undefined {
    const value = smallInteger(bytes, start, end);
    return this.values.has(value) ? value : undefined;
  }

  private put(value: number | undefined): void {
    if (value === undefined) this.problem.note('it is not a member of the Enum');
    else putInteger(this.data, this.width, value);
  }
}
