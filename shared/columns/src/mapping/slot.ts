import { type ColumnMapping, type ColumnSpec, Fault, type TableShape } from '@viewgate/core';
import { Flags } from '../storage/lists.ts';
import { ArrayColumn } from '../types/array.ts';
import { Cell, type CellOwner, type Turn } from '../types/cells.ts';
import { type Column, Problem } from '../types/column.ts';
import { createColumn, zoneNamed } from '../types/create.ts';
import { UnfillableType } from '../types/type-name.ts';
import { SECONDS_A_DAY } from '../values/calendar.ts';
import type { Fields } from '../values/fields.ts';
import { type Source, sourceOf } from './sources.ts';

const UNIT_SCALES = { s: 0, ms: 3, us: 6, ns: 9 } as const;
/** Defaults that are the type's own. Filling them here keeps the block in Native. */
const EMPTY_DEFAULT = /^(?:NULL|\[\]|map\(\))$/i;

/** What a slot needs of its table. */
export interface SlotOwner {
  readonly shape: TableShape;
  readonly turn: Turn;
  readonly nesting: number;
  clock(): number;
  noteProblem(): void;
  watch(fields: Fields, prefix: string): void;
}

/** One column of a table, and what it does for a row that gives it no value. */
export class Slot implements CellOwner {
  readonly name: string;
  readonly column: Column;
  readonly cell: Cell;
  readonly problem: Problem;
  /** Undefined for a column that is filled from a field. */
  readonly source: Source | undefined;
  /** The rows that hold only the type's default. */
  readonly absent: Flags = new Flags();
  /** Whether the server puts its own default in the absent rows. */
  readonly serverFills: boolean;
  private readonly refusal: string | undefined;
  private readonly writeClock: ((now: number) => void) | undefined;
  private lastCause = '';
  private lastMessage = '';

  /** Throws an `UnfillableType`. */
  constructor(
    private readonly spec: ColumnSpec,
    readonly mapping: ColumnMapping,
    private readonly owner: SlotOwner,
  ) {
    const { shape, turn } = owner;
    this.name = spec.name;
    this.problem = new Problem(() => owner.noteProblem());
    this.column = createColumn(spec.type, {
      problem: this.problem,
      serverTimezone: shape.serverTimezone,
      wideDates: shape.wideDates,
      unit: mapping.unit && UNIT_SCALES[mapping.unit],
      nesting: owner.nesting,
      watch: (fields) => owner.watch(fields, `${spec.name}.`),
    });
    this.cell = new Cell(this.column, turn, this);
    this.source = spec.defaultKind === 'MATERIALIZED' ? () => false : sourceOf(mapping);
    this.writeClock = shape.clockColumns.includes(spec.name) ? this.clockWriter() : undefined;
    this.serverFills = spec.defaultKind !== '' && !this.writeClock && !EMPTY_DEFAULT.test(spec.defaultExpression);
    const isTime = this.column.family === 'time' && !(this.column instanceof ArrayColumn);
    if (mapping.required) this.refusal = 'it is required, and the event gives none';
    else if (isTime && spec.defaultKind === '' && shape.retentionColumns.includes(spec.name)) {
      this.refusal = 'the event gives no time, and the partition key or a TTL reads it';
    }
    if (!this.column.nullable || mapping.required) this.column.onNull = () => this.fillMissing();
  }

  /** Whether `catchUp` is all that rows without a value need. A wide table's rows lack most columns, and then cost little. */
  get canWait(): boolean {
    return this.refusal === undefined && this.writeClock === undefined;
  }

  /** For the current row. */
  fillMissing(): void {
    const { position } = this.owner.turn;
    if (this.refusal !== undefined) this.problem.note(this.refusal);
    else if (this.writeClock !== undefined) this.writeClock(this.owner.clock());
    else this.fillAbsent(position, 1);
    this.cell.covered = position + 1;
  }

  catchUp(length: number): void {
    const { covered } = this.cell;
    if (covered >= length) return;
    this.fillAbsent(covered, length - covered);
    this.cell.covered = length;
  }

  forgetValue(): void {
    this.problem.take();
    this.absent.truncate(this.owner.turn.position);
  }

  truncate(rows: number): void {
    this.problem.take();
    this.absent.truncate(rows);
    this.column.truncate(rows);
    this.cell.covered = Math.min(this.cell.covered, rows);
  }

  /** The same cause gives the same string, which many rejections can then share. */
  describe(cause: string): string {
    if (cause !== this.lastCause) {
      const type = this.spec.type.length > 120 ? `${this.spec.type.slice(0, 120)}…` : this.spec.type;
      const verb = cause === this.refusal ? 'needs a value' : 'cannot take the value';
      this.lastMessage = `Column ${this.name} (${type}) ${verb}: ${cause}.`;
      this.lastCause = cause;
    }
    return this.lastMessage;
  }

  private fillAbsent(from: number, count: number): void {
    this.absent.set(from, count);
    this.column.fill(count);
  }

  /** As precise as the expression is: `now()` has no fraction even in a DateTime64, and `today()` no time. */
  private clockWriter(): (now: number) => void {
    const expression = this.spec.defaultExpression;
    const zone = zoneNamed(/'([\w/+-]+)'/.exec(expression)?.[1] ?? this.owner.shape.serverTimezone);
    if (
      /today\(|current_?date|toDate(?:32)?\(/i.test(expression) ||
      /^(?:Nullable\()?Date(?:32)?\b/.test(this.spec.type)
    ) {
      return (now) => this.column.time(Math.floor(zone.toLocal(Math.floor(now / 1000)) / SECONDS_A_DAY), 0, 'date');
    }
    const precise = /now64\((\d)?/i.exec(expression);
    const step = precise === null ? 1000 : 10 ** Math.max(3 - Number(precise[1] ?? 3), 0);
    return (now) => this.column.time(Math.floor(now / step) * step, 3, 'instant');
  }
}

/** Undefined for a column that only the server fills. */
export function slotFor(spec: ColumnSpec, mapping: ColumnMapping | undefined, owner: SlotOwner): Slot | undefined {
  const column = `Column ${spec.name} of ${owner.shape.name}`;
  const isComputed = spec.defaultKind === 'ALIAS' || spec.defaultKind === 'MATERIALIZED';
  if (isComputed && mapping !== undefined) {
    const message = `${column} is ${spec.defaultKind}, so it cannot be mapped.`;
    throw new Fault('setup', 'bad-mapping', message, `Remove ${spec.name} from the stream's "columns".`);
  }
  if (spec.defaultKind === 'ALIAS' || (isComputed && !owner.shape.clockColumns.includes(spec.name))) return undefined;
  try {
    return new Slot(spec, mapping ?? {}, owner);
  } catch (error) {
    if (!(error instanceof UnfillableType)) throw error;
    if (spec.defaultKind === 'DEFAULT' && mapping === undefined) return undefined;
    const fix = 'Give the column a DEFAULT or MATERIALIZED expression, or fill it through a materialized view.';
    throw new Fault(
      'setup',
      'unfillable-type',
      `${column}, of type ${spec.type}, cannot be filled: ${error.message}.`,
      fix,
    );
  }
}
