import { readDuration, type Stage, UsageError } from '@viewgate/core';
import type { StreamContext } from '@viewgate/gateway';
import { type LetterFilter, type LetterJson, matches } from '@viewgate/letters';
import type { CommonOptions } from '../../define.ts';

export interface FilterOptions extends CommonOptions {
  readonly view?: string;
  readonly stage?: Stage;
  readonly code?: string;
  readonly cause?: string;
  readonly since?: string;
  readonly until?: string;
  readonly id?: string[];
}

export function filterOf(options: FilterOptions, operands: readonly string[]): LetterFilter {
  const ids = [...operands, ...(options.id ?? [])].flatMap((list) => list.split(','));
  return {
    view: options.view?.replaceAll('`', ''),
    stage: options.stage,
    code: options.code,
    cause: options.cause,
    since: timeOf('--since', options.since),
    until: timeOf('--until', options.until),
    ids: ids.length > 0 ? new Set(ids) : undefined,
  };
}

/** A time with no offset is UTC, as every time that viewgate prints is. */
export function timeOf(option: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  const ago = readDuration(text.replace(/\s+ago$/, ''));
  if (ago !== undefined) return Date.now() - ago;
  const [, date, clock = '00:00', zone = 'Z'] =
    /^(\d{4}-\d\d-\d\d)(?:[T ]([\d:.]+) ?(Z|[+-][\d:]+)?)?$/.exec(text) ?? [];
  const time = Date.parse(`${date}T${clock}${zone}`);
  if (!Number.isNaN(time)) return time;
  throw new UsageError(`${option} takes a time such as 2027-03-04T10:00Z or a duration such as 2h, not "${text}".`);
}

/** The streams that have a dead-letter topic yet. */
export async function withLetters(contexts: readonly StreamContext[]): Promise<StreamContext[]> {
  const exists = await Promise.all(contexts.map(({ store }) => store.topic.exists()));
  return contexts.filter((_, index) => exists[index]);
}

export async function* openLetters(
  contexts: readonly StreamContext[],
  filter: LetterFilter,
): AsyncGenerator<LetterJson[]> {
  const { ids } = filter;
  for (const { store, stream } of await withLetters(contexts)) {
    const wanted = { ...filter, group: stream.group };
    for await (const page of store.open({ ids: ids && ((id) => ids.has(id)) })) {
      yield page
        .filter((letter) => matches(letter, wanted))
        .map((letter) => (letter.chunks ? { ...letter, chunks: undefined } : letter));
    }
  }
}
