import type { ByteBuffer } from '../storage/bytes.ts';
import { Tag } from '../values/recording.ts';
import type { Family, Problem } from './column.ts';
import { type Converter, RecordedColumn } from './recorded.ts';

const NULL_DISCRIMINATOR = 255;

/** For each sort of value, the families that keep it best come first. */
const PREFERENCES = {
  text: ['string', 'other', 'time', 'integer', 'decimal', 'float', 'bool'],
  bool: ['bool', 'other', 'string', 'integer', 'decimal', 'float', 'time'],
  number: ['integer', 'float', 'decimal', 'other', 'string', 'time', 'bool'],
  decimal: ['decimal', 'integer', 'float', 'other', 'string', 'time', 'bool'],
  time: ['time', 'other', 'string', 'integer', 'decimal', 'float', 'bool'],
} satisfies Record<string, Family[]>;

/** Gives each value to the first of its types that takes it. */
export class VariantColumn extends RecordedColumn {
  private readonly orders: Map<readonly Family[], number[]> = new Map();

  /** The types come in the server's order, which numbers them. */
  constructor(
    problem: Problem,
    private readonly variants: readonly Converter[],
  ) {
    super('Variant', problem);
    for (const families of Object.values<readonly Family[]>(PREFERENCES)) {
      const rank = (variant: number): number => {
        const { family, wireType } = variants[variant]!.column;
        // These round or cut more than the others of their family.
        return (
          families.indexOf(family) +
          (/Float32|BFloat16|Date(?!Time64)/.test(wireType) ? 0.5 : 0) +
          (/Date(?!Time)/.test(wireType) ? 0.25 : 0)
        );
      };
      this.orders.set(
        families,
        [...variants.keys()].sort((left, right) => rank(left) - rank(right)),
      );
    }
  }

  override get nullable(): boolean {
    return true;
  }

  protected encode(out: ByteBuffer): void {
    const tag = this.recording.tagOf(0);
    if (tag === Tag.null) {
      out.byte(NULL_DISCRIMINATOR);
      return;
    }
    const order = this.orders.get(this.preference())!;
    // A String takes anything as text, so for an array or an object it is the last resort.
    const isText = (variant: number): boolean =>
      /^(?:LowCardinality|String|FixedString)/.test(this.variants[variant]!.column.wireType);
    const candidates =
      tag < Tag.array ? order : [...order.filter((variant) => !isText(variant)), ...order.filter(isText)];
    for (const variant of candidates) {
      out.byte(variant);
      if (this.variants[variant]!.convert(this.recording, 0, out) === undefined) return;
      out.length--;
    }
    this.problem.note('it fits none of the types of the Variant');
  }

  /** An array or an object goes by its first leaf. */
  private preference(): readonly Family[] {
    const { recording } = this;
    let node = 0;
    while (recording.tagOf(node) >= Tag.array && recording.startOf(node) < recording.endOf(node)) {
      node = recording.tagOf(node) === Tag.array ? recording.startOf(node) : recording.endOf(recording.startOf(node));
    }
    const tag = recording.tagOf(node);
    if (tag === Tag.true || tag === Tag.false) return PREFERENCES.bool;
    if (tag >= Tag.integer && tag <= Tag.numberText) return PREFERENCES.number;
    return tag === Tag.decimal ? PREFERENCES.decimal : tag === Tag.time ? PREFERENCES.time : PREFERENCES.text;
  }
}
