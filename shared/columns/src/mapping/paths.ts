import type { FieldPath } from '@viewgate/core';
import { Fields, type Target } from '../values/fields.ts';
import { Recording } from '../values/recording.ts';
import { DISCARD, type Elements, type Members, type Writer } from '../values/writer.ts';
import { Capture } from './captures.ts';
import type { Lane } from './lane.ts';
import { ObjectWriter, Spread, type SpreadColumn } from './spread.ts';

/** For a field that feeds no column, yet is not unknown. */
export const IGNORED: Target = { begin: () => DISCARD };

export function stepsOf(path: FieldPath): readonly string[] {
  return typeof path === 'string' ? path.split('.') : path;
}

/** `a.b` is a member `b` of an object `a`, and also a member that is named with the dot. */
export function readingsOf(path: FieldPath): (readonly string[])[] {
  return typeof path === 'string' && path.includes('.') ? [[path], stepsOf(path)] : [stepsOf(path)];
}

/** Where each path of an event goes. Once all are added, it becomes the writer of whole events. */
export class PathTree {
  private readonly targets: Target[] = [];
  private readonly children: Map<string, PathTree> = new Map();
  private readonly arrays: Map<string, SpreadColumn> = new Map();

  constructor(private readonly explode?: FieldPath) {
    if (explode !== undefined) this.add(stepsOf(explode), IGNORED);
  }

  /** `array` is given for a column of arrays, which an array of objects can fill too. */
  add(steps: readonly string[], target: Target, array?: SpreadColumn): void {
    const parent = steps.slice(0, -1).reduce<PathTree>((node, step) => node.child(step), this);
    parent.child(steps.at(-1)!).targets.push(target);
    if (array !== undefined) parent.arrays.set(steps.at(-1)!, array);
  }

  /**
   * For what reads a field beside the columns, in an exploded element or else around it. It must not take the field from
   * a column whose name differs in case.
   */
  addReader(path: FieldPath, target: Target): void {
    const bases = this.explode === undefined ? [[]] : [[], stepsOf(this.explode)];
    for (const steps of bases.flatMap((base) => readingsOf(path).map((reading) => [...base, ...reading]))) {
      steps.reduce<PathTree>((node, step) => node.child(node.spellingOf(step)), this).targets.push(target);
    }
  }

  /** `watch` is shown the members of each object, and the path to them. */
  toWriter(onOther: () => void, watch: (fields: Fields, prefix: string) => void): Writer {
    return new Branch(this.toFields('', watch), undefined, onOther, onOther);
  }

  private child(name: string): PathTree {
    return this.children.get(name) ?? this.children.set(name, new PathTree()).get(name)!;
  }

  private spellingOf(name: string): string {
    if (this.children.has(name)) return name;
    return [...this.children.keys()].find((known) => known.toLowerCase() === name.toLowerCase()) ?? name;
  }

  private toFields(prefix: string, watch: (fields: Fields, prefix: string) => void): Fields {
    const targets = [...this.children].map(
      ([name, node]) => [name, node.toTarget(`${prefix}${name}.`, watch)] as const,
    );
    const fields = new Fields(new Map(targets));
    watch(fields, prefix);
    return fields;
  }

  private toTarget(prefix: string, watch: (fields: Fields, prefix: string) => void): Target {
    const targets = this.targets.filter((target) => target !== IGNORED);
    if (this.children.size > 0) {
      // Where something takes the whole value, none of its members is unknown, and it need not be an object.
      const isTakenWhole = targets.length > 0;
      const spread = this.arrays.size > 0 ? new Spread(this.arrays) : undefined;
      if (spread && !isTakenWhole) watch(spread.fields, prefix);
      const onOther = (): void => (isTakenWhole ? undefined : spread?.refuse());
      targets.push(new Branch(this.toFields(prefix, isTakenWhole ? () => {} : watch), spread, onOther, () => {}));
    }
    if (targets.length < 2) return targets[0] ?? IGNORED;
    // A path of several steps can be written in two ways, and a lane does not say by which its value came.
    return new Fanout(targets, prefix.indexOf('.') === prefix.length - 1 ? shareLane(targets) : undefined);
  }
}

/** Where a field feeds just one column and a key, a reader may fill the column's lane, and the key looks there. */
function shareLane([first, second, third]: readonly Target[]): Lane | undefined {
  if (third !== undefined || !(second instanceof Capture)) return undefined;
  second.twin = first?.lane;
  return second.twin;
}

/** A step of a path. */
class Branch extends ObjectWriter implements Target {
  constructor(
    private readonly fields: Fields,
    private readonly spread: Spread | undefined,
    protected readonly other: () => void,
    private readonly onNull: () => void,
  ) {
    super();
  }

  begin(): Writer {
    return this;
  }

  null(): void {
    this.onNull();
  }

  beginObject(): Members {
    return this.fields;
  }

  override beginArray(): Elements {
    return this.spread?.open() ?? super.beginArray();
  }
}

/** A value that several targets want. A lone string or integer, as most keys are, is passed on without being recorded. */
class Fanout extends Recording implements Target {
  private exact = true;

  constructor(
    private readonly targets: readonly Target[],
    readonly lane: Lane | undefined,
  ) {
    super(() => {
      for (const target of targets) this.replay(0, target.begin(this.exact));
    });
  }

  begin(exact: boolean): Writer {
    this.exact = exact;
    return this.reset();
  }

  override text(bytes: Buffer, start: number, end: number): void {
    if (this.tape.length > 0) super.text(bytes, start, end);
    else for (const target of this.targets) target.begin(this.exact).text(bytes, start, end);
  }

  override integer(value: number): void {
    if (this.tape.length > 0) super.integer(value);
    else for (const target of this.targets) target.begin(this.exact).integer(value);
  }
}
