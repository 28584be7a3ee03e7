import type { DecodingConfig, FieldPath, TableShape } from '@viewgate/core';
import { NOT_AN_OBJECT } from '../json/split.ts';
import { NumberList } from '../storage/lists.ts';
import { Turn } from '../types/cells.ts';
import { LANE_TOKENS, MOST_RUN_ROWS, Run } from '../types/tokens.ts';
import type { Fields, Target } from '../values/fields.ts';
import type { Writer } from '../values/writer.ts';
import { DedupeKeys } from './dedupe-key.ts';
import { Lane } from './lane.ts';
import { arrayOf, evenOut, nestedGroups } from './nested.ts';
import { IGNORED, PathTree, readingsOf, stepsOf } from './paths.ts';
import { type Slot, type SlotOwner, slotFor } from './slot.ts';
import type { Origin } from './sources.ts';

export interface RowFailure {
  readonly column: string | undefined;
  readonly message: string;
}

/** Makes one table's rows: `begin`, write an event to `root`, then `commit` or `rollBack`. */
export class TableBuilder implements SlotOwner {
  readonly turn: Turn = new Turn();
  readonly nesting: number;
  readonly slots: readonly Slot[];
  readonly root: Writer;
  readonly records: NumberList = new NumberList();
  readonly items: NumberList = new NumberList();
  readonly keys: DedupeKeys | undefined;
  private readonly run: Run = new Run(this.turn);
  private readonly lanes: Lane[] = [];
  /** The urgent slots that have no lane to see to them. */
  private readonly urgentInRun: readonly Slot[];
  private readonly hasRowWork: boolean;
  private readonly fieldSlots: readonly Slot[];
  /** The field slots that must be seen to in every row that leaves them out. */
  private readonly urgentSlots: readonly Slot[];
  private readonly sourcedSlots: readonly Slot[];
  private readonly groups: readonly Slot[][];
  private readonly watched: { fields: Fields; prefix: string }[] = [];
  /** False where a row is worth having though the event fills no column by name. */
  private readonly needsField: boolean;
  private readonly isKeyMapped: boolean;
  private hasProblem = false;
  private isObject = true;

  constructor(
    readonly shape: TableShape,
    config: DecodingConfig,
    private readonly origin: Origin,
  ) {
    this.nesting = config.limits.nesting;
    const mappings = new Map(Object.entries(config.columns));
    this.slots = shape.columns.flatMap((spec) => slotFor(spec, mappings.get(spec.name), this) ?? []);
    this.fieldSlots = this.slots.filter((slot) => slot.source === undefined);
    this.sourcedSlots = this.slots.filter((slot) => slot.source !== undefined);
    this.groups = nestedGroups(this.slots);
    this.urgentSlots = this.fieldSlots.filter((slot) => !slot.canWait || this.groups.flat().includes(slot));
    this.needsField = this.fieldSlots.length > 0 && !this.slots.some(({ mapping }) => mapping.kafka === 'value');
    this.isKeyMapped = this.slots.some(({ mapping }) => mapping.kafka === 'key');

    const paths = this.columnPaths(config.explode);
    const attach = (path: FieldPath, target: Target): void => paths.addReader(path, target);
    for (const { when } of config.routes) if (when.field !== undefined) attach(when.field, IGNORED);
    this.keys = config.dedupe && new DedupeKeys(config.dedupe, attach);
    this.urgentInRun = this.urgentSlots.filter((slot) => !this.lanes.some((lane) => lane.slot === slot));
    this.hasRowWork = this.urgentInRun.length + this.sourcedSlots.length > 0 || this.keys !== undefined;
    const onOther = (): void => {
      this.isObject = false;
    };
    this.root = paths.toWriter(onOther, this.needsField ? (fields, prefix) => this.watch(fields, prefix) : () => {});
  }

  get count(): number {
    return this.records.length;
  }

  /** Brings every column to its full length, and returns the memory that the rows take. */
  settle(): number {
    for (const slot of this.fieldSlots) slot.catchUp(this.count);
    return this.slots.reduce((sum, slot) => sum + slot.column.byteSize, this.count * (this.keys ? 24 : 8));
  }

  clock(): number {
    return this.origin.clock;
  }

  noteProblem(): void {
    this.hasProblem = true;
  }

  watch(fields: Fields, prefix: string): void {
    this.watched.push({ fields, prefix });
  }

  begin(): void {
    this.turn.begin(this.count);
    this.hasProblem = false;
    this.isObject = true;
    this.keys?.beginRow();
  }

  /** Completes the row, or takes it back and says why. */
  commit(): RowFailure | undefined {
    const { origin, turn } = this;
    if (!this.isObject) return this.fail(undefined, NOT_AN_OBJECT);
    if (turn.given < this.fieldSlots.length) {
      if (turn.given === 0 && this.needsField && !this.hasProblem && !(origin.isTombstone && this.isKeyMapped)) {
        return this.fail(undefined, `No field of the event names a column of ${this.shape.name}.`);
      }
      for (const slot of this.urgentSlots) if (!slot.cell.given) slot.fillMissing();
    }
    this.completeRow();
    const troubled = this.troubledSlot();
    if (troubled !== undefined) return this.fail(troubled.name, troubled.describe(troubled.problem.cause!));
    this.keys?.commitRow(origin);
    this.records.push(origin.recordNumber);
    this.items.push(origin.nextItem);
    return undefined;
  }

  /**
   * In place of `begin`, for the event of the run's record of that number. The first call opens a run, whose events must
   * all lie in `bytes`. It ends with `finishRun` and `closeRun`.
   */
  beginInRun(bytes: Buffer, record: number): void {
    const { run } = this;
    if (run.place < 0) this.openRun(bytes);
    run.place = run.rows * 2;
    run.records[run.rows] = record;
    this.turn.begin(run.firstRow + run.rows);
    this.keys?.beginRow();
  }

  /** False if the run is spoiled, by this row or an earlier one. */
  commitInRun(isRead: boolean): boolean {
    const { run } = this;
    const isRow = isRead && this.isObject && (this.turn.given > 0 || !this.needsField);
    if (isRow && this.hasRowWork) {
      for (const slot of this.urgentInRun) if (!slot.cell.given) slot.fillMissing();
      this.completeRow();
      this.keys?.commitRow(this.origin);
    }
    if (!isRow || this.hasProblem) run.spoil(run.place);
    if (run.spoiledAt <= run.place) return false;
    run.rows++;
    return true;
  }

  /** Fills the columns. If the run cannot be kept, returns the number of the record that it must stop before. */
  finishRun(): number | undefined {
    const { run } = this;
    if (run.place < 0) return undefined;
    const end = run.rows * 2;
    for (const lane of this.lanes) if (run.spoiledAt >= end) lane.finish(end);
    if (run.spoiledAt < end) return run.records[run.spoiledAt / 2];
    // Unknown fields are not counted by row, so those of a row that is cut off cannot be taken back alone.
    return run.isCut && this.watched.some(({ fields }) => fields.hasNewHits) ? run.records[run.rows] : undefined;
  }

  /** Keeps all of the run's committed rows, or none. */
  closeRun(isKept: boolean, firstRecord: number): void {
    const { run } = this;
    if (run.place < 0) return;
    const { isCut } = run;
    run.place = -1;
    if (isKept) {
      this.records.pushEach(run.records, run.rows, firstRecord);
      this.items.pushCopies(0, run.rows);
    } else for (const { fields } of this.watched) fields.restoreHits();
    if (isCut || !isKept) this.rollBack();
  }

  rollBack(): void {
    this.truncate(this.count);
  }

  /** Takes back the rows of a record's items, from that item on. */
  retract(record: number, firstItem: number): void {
    let rows = this.count;
    while (rows > 0 && this.records.values[rows - 1] === record && this.items.values[rows - 1]! >= firstItem) rows--;
    if (rows < this.count) this.truncate(rows);
  }

  truncate(rows: number): void {
    for (const slot of this.slots) slot.truncate(rows);
    this.records.length = rows;
    this.items.length = rows;
    if (this.keys) this.keys.hashes.length = rows * 4;
  }

  drainUnknown(report: (name: string, hits: number) => void): void {
    for (const { fields, prefix } of this.watched) fields.drainUnknown((name, hits) => report(prefix + name, hits));
  }

  private openRun(bytes: Buffer): void {
    const { run, lanes } = this;
    run.tokens.open(bytes, lanes.length * LANE_TOKENS);
    run.firstRow = this.count;
    run.rows = 0;
    run.spoiledAt = MOST_RUN_ROWS * 2;
    for (const lane of lanes) lane.reset();
    for (const { fields } of this.watched) fields.rememberHits();
    this.hasProblem = false;
    this.isObject = true;
  }

  private completeRow(): void {
    for (const slot of this.sourcedSlots) if (!slot.source!(this.origin, slot.column)) slot.fillMissing();
    for (const group of this.groups) if (this.troubledSlot() === undefined) evenOut(group, this.turn.position);
  }

  /** There may be none after all, if a later value of the same name replaced the bad one. */
  private troubledSlot(): Slot | undefined {
    return this.hasProblem ? this.slots.find(({ problem }) => problem.cause !== undefined) : undefined;
  }

  private fail(column: string | undefined, message: string): RowFailure {
    this.rollBack();
    return { column, message };
  }

  /** A column with no `field` of its own is looked for in an exploded element too. */
  private columnPaths(explode: FieldPath | undefined): PathTree {
    const paths = new PathTree(explode);
    for (const slot of this.fieldSlots) {
      const array = arrayOf(slot);
      const spread = array && { array, cell: slot.cell, problem: slot.problem };
      const lane = array || explode ? undefined : new Lane(slot, this.run, this.lanes.length);
      if (lane) this.lanes.push(lane);
      for (const steps of readingsOf(slot.mapping.field ?? slot.name)) {
        paths.add(steps, lane ?? slot.cell, spread);
        if (explode === undefined || slot.mapping.field !== undefined) continue;
        paths.add([...stepsOf(explode), ...steps], slot.cell, steps.length > 1 ? spread : undefined);
      }
    }
    return paths;
  }
}
