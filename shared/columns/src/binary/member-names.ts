import { NO_RUN, type Run } from '../types/tokens.ts';
import { type Field, Fields } from '../values/fields.ts';
import type { Members } from '../values/writer.ts';

/** Says that a member is present, and gives the writer of its value. */
type Place = Pick<Field, 'begin' | 'lane'>;

/** A record's field names, matched to each object's members once rather than for every message. */
export class MemberNames {
  /** That of the lanes among the last places. */
  run: Run = NO_RUN;
  private readonly names: readonly Buffer[];
  private readonly matched: WeakMap<Members, readonly Place[]> = new WeakMap();
  private lastMembers: Members | undefined = undefined;
  private lastPlaces: readonly Place[] = [];

  constructor(names: readonly string[]) {
    this.names = names.map((name) => Buffer.from(name));
  }

  /** Where each field goes, in the order of the names. */
  placesIn(members: Members): readonly Place[] {
    if (members !== this.lastMembers) {
      this.lastPlaces = this.matched.get(members) ?? this.match(members);
      this.lastMembers = members;
      this.run = members instanceof Fields ? members.run : NO_RUN;
    }
    return this.lastPlaces;
  }

  private match(members: Members): readonly Place[] {
    const places = this.names.map(
      (name): Place =>
        members instanceof Fields
          ? members.find(name, 0, name.length)
          : { lane: undefined, begin: () => members.member(name, 0, name.length) },
    );
    this.matched.set(members, places);
    return places;
  }
}
