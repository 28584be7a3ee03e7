import type { ByteBuffer } from '../storage/bytes.ts';
import { Tag } from '../values/recording.ts';
import type { Column, Family, Problem } from './column.ts';
import { type Converter, RecordedColumn } from './recorded.ts';
import { TextColumn } from './strings.ts';

const NULL_DISCRIMINATOR = 255;

/** For each sort of value, the families that keep it best come first. */
const PREFERENCES = {
  text: ['string', 'other', 'time', 'integer', 'decimal', 'float', 'bool'],
  bool: ['bool', 'other', 'string', 'integer', 'decimal', 'float', 'time'],
  number: ['integer', 'float', 'decimal', 'other', 'string', 'time', 'bool'],
  decimal: ['decimal', 'integer', 'float', 'other', 'string', 'time', 'bool'],
  time: ['time', 'other', 'string', 'integer', 'decimal', 'float', 'bool'],
} satisfies Record<string, Family[]>;

/** Within a family, these round or cut more than the others, and the later more than the earlier. */
const COARSE_TYPES = [/Float32|DateTime(?!64)/, /BFloat16|Date(?!Time)/];

interface Orders {
  readonly scalar: readonly number[];
  readonly container: readonly number[];
}

/** Gives each value to the first of its types that takes it. */
export class VariantColumn extends RecordedColumn {
  private readonly orders: ReadonlyMap<readonly Family[], Orders>;

  /** The types come in the server's order, which numbers them. */
  constructor(
    problem: Problem,
    private readonly variants: readonly Converter[],
  ) {
    super('Variant', problem);
    const columns = variants.map(({ column }) => column);
    this.orders = new Map(Object.values(PREFERENCES).map((families) => [families, ordersFor(columns, families)]));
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
    const { scalar, container } = this.orders.get(this.preference())!;
    for (const variant of tag < Tag.array ? scalar : container) {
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

function ordersFor(columns: readonly Column[], families: readonly Family[]): Orders {
  const ranks = columns.map(
    ({ family, wireType }) => families.indexOf(family) * 3 + COARSE_TYPES.findIndex((type) => type.test(wireType)),
  );
  const scalar = [...columns.keys()].sort((left, right) => ranks[left]! - ranks[right]!);
  // A String takes anything as text, so for an array or an object it is the last resort.
  const lateness = (variant: number): number => Number(columns[variant] instanceof TextColumn);
  return { scalar, container: scalar.toSorted((left, right) => lateness(left) - lateness(right)) };
}
