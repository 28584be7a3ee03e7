import type { DecodingConfig, RecordView, Route } from '@viewgate/core';
import { ByteTable } from '../storage/byte-table.ts';
import { viewOf } from '../storage/bytes.ts';
import { digits } from '../values/digits.ts';
import { nearestDouble } from '../values/floats.ts';
import type { Writer } from '../values/writer.ts';
import { Capture } from './captures.ts';
import { PathTree } from './paths.ts';
import type { RowReader } from './reshape.ts';
import { headerValue } from './sources.ts';

/** `start` is -1 where there is no value. `view` is that of `bytes`, if one is at hand. */
type Test = (bytes: Buffer, start: number, end: number, view?: DataView) => boolean;

interface Rule<Table> {
  readonly readsField: boolean;
  readonly table: Table | undefined;
  matches(record: RecordView): boolean;
}

/** Picks each item's table, or none. */
export class Router<Table> {
  private readonly rules: readonly Rule<Table>[];
  private readonly captures: readonly Capture[];
  private readonly probe: Writer;
  private isObject = true;
  /** The first rule that the record's key and headers do not rule out. */
  private firstOpen = 0;

  constructor(
    { routes, explode }: DecodingConfig,
    tableNamed: (name: string) => Table,
    private readonly fallback: Table,
  ) {
    const paths = new PathTree(explode);
    const captures = new Map<string, Capture>();
    this.rules = routes.map(({ when, table }) => ({
      readsField: when.field !== undefined,
      table: table === undefined ? undefined : tableNamed(table),
      matches: matcherOf(when, paths, captures),
    }));
    this.captures = [...captures.values()];
    const onOther = (): void => {
      this.isObject = false;
    };
    this.probe = paths.toWriter(onOther, () => {});
  }

  /** Call it first for each record. True if its key or headers drop it, whatever its value holds. */
  dropsRecord(record: RecordView): boolean {
    const { rules } = this;
    let at = 0;
    while (at < rules.length && !rules[at]!.readsField && !rules[at]!.matches(record)) at++;
    this.firstOpen = at;
    return at < rules.length && !rules[at]!.readsField && rules[at]!.table === undefined;
  }

  /** The table, undefined to drop the item, or the sentence on why it is malformed. */
  choose(row: RowReader, record: RecordView): Table | undefined | string {
    const { rules } = this;
    const first = rules[this.firstOpen];
    if (first === undefined) return this.fallback;
    if (!first.readsField) return first.table;
    for (const capture of this.captures) capture.clear();
    this.isObject = true;
    const malformed = row.read(this.probe);
    if (malformed !== undefined) return malformed;
    for (let at = this.firstOpen; at < rules.length && this.isObject; at++) {
      if (rules[at]!.matches(record)) return rules[at]!.table;
    }
    return this.fallback;
  }
}

/** Routes on one field share its capture. */
function matcherOf(
  when: Route['when'],
  paths: PathTree,
  captures: Map<string, Capture>,
): (record: RecordView) => boolean {
  const test = testOf(when);
  if (when.header !== undefined) {
    const name = Buffer.from(when.header);
    return (record) => {
      const value = headerValue(record, name);
      return test(value ?? name, value === undefined ? -1 : 0, value?.length ?? -1);
    };
  }
  if (when.field === undefined) return (record) => test(record.bytes, record.keyStart, record.keyEnd);
  const id = JSON.stringify(when.field);
  if (!captures.has(id)) {
    captures.set(id, new Capture());
    paths.addReader(when.field, captures.get(id)!);
  }
  const capture = captures.get(id)!;
  const { text } = capture;
  return () => test(text.data.bytes, capture.exists ? text.startOf(0) : -1, text.data.length, text.data.view);
}

function testOf({ equals, one_of, prefix, exists }: Route['when']): Test {
  if (exists !== undefined) return (_bytes, start) => start >= 0 === exists;
  if (prefix !== undefined) {
    const wanted = Buffer.from(prefix);
    return (bytes, start, end) => {
      if (start < 0 || end - start < wanted.length) return false;
      for (let i = 0; i < wanted.length; i++) if (bytes[start + i] !== wanted[i]) return false;
      return true;
    };
  }
  const literals = one_of ?? [equals];
  const texts = new ByteTable();
  for (const bytes of literals.map((literal) => Buffer.from(String(literal)))) texts.intern(bytes, 0, bytes.length);
  const numbers = new Set(literals.filter((literal) => typeof literal === 'number'));
  // 1.0 and 1e0 are the number 1 too. Longer numbers could round to one that they are not.
  const isListedNumber: Test = (bytes, start, end) =>
    numbers.size > 0 &&
    digits.scan(bytes, start, end) &&
    digits.count <= 15 &&
    numbers.has(nearestDouble(bytes, start, end));
  return (bytes, start, end, view) =>
    start >= 0 && (texts.findViewed(view ?? viewOf(bytes), start, end) >= 0 || isListedNumber(bytes, start, end));
}
