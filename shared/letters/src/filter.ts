import type { Stage } from '@viewgate/core';
import { causeOf } from './causes.ts';
import type { LetterJson } from './format.ts';

/** A letter must meet every condition that is given. */
export interface LetterFilter {
  /** A stream's consumer group. */
  readonly group?: string;
  /** `db.name`, or just the name. */
  readonly view?: string;
  readonly stage?: Stage;
  /** ClickHouse's error code, or its name. */
  readonly code?: string;
  /** The id of a `Cause`. */
  readonly cause?: string;
  /** In milliseconds since the epoch. */
  readonly since?: number;
  readonly until?: number;
  readonly ids?: ReadonlySet<string>;
}

export function matches(letter: LetterJson, filter: LetterFilter): boolean {
  const { group, view, stage, code, cause, since, until, ids } = filter;
  return (
    (group === undefined || letter.group === group) &&
    (view === undefined || letter.view === view || (letter.view?.endsWith(`.${view}`) ?? false)) &&
    (stage === undefined || letter.stage === stage) &&
    (code === undefined || String(letter.error.code) === code || letter.error.name === code.toUpperCase()) &&
    (since === undefined || Date.parse(letter.time) >= since) &&
    (until === undefined || Date.parse(letter.time) < until) &&
    (ids === undefined || ids.has(letter.id)) &&
    (cause === undefined || causeOf(letter) === cause)
  );
}
