import { expect, test } from 'vitest';
import { account } from '../src/checker.ts';
import type { Letter } from '../src/evidence.ts';
import { VIEWS } from '../src/pipeline.ts';
import { type Acknowledged, textOf } from '../src/traffic.ts';

const records = (
  [
    {},
    { poisons: ['b'] },
    { flaw: 'cut-off' },
    { kind: 'noise' },
    { topic: 'clicks' },
    { topic: 'clicks', event: 5 },
  ] as const
).map((traits, index): Acknowledged => {
  const id = index + 1;
  return { id, event: id, topic: 'orders', kind: 'plain', poisons: [], partition: 0, offset: id, ...traits };
});

function letter(id: number, view?: string): Letter {
  const record = records[id - 1]!;
  return { ...record, id: `letter-${id}`, stage: view ? 'view' : 'decode', view, value: textOf(record) };
}

const ROWS = {
  ...Object.fromEntries(
    ['orders', 'copies', 'order_sums', 'upper', 'joined', 'swapped', 'dropped'].map((name) => [name, [1, 2]]),
  ),
  ...{ lower: [1], lower_sums: [1], clicks: [6], click_sums: [6], checked_clicks: [6] },
};
const LETTERS = [letter(2, 'chaos.lower_mv'), letter(3)];

function check({ rows = {}, letters = LETTERS, versions = [1], isMended = false, gapIn = undefined }) {
  const ids = new Map<string, number[]>(Object.entries({ ...ROWS, ...rows }));
  const sums = new Map(
    VIEWS.map(({ target }) => [target, (ids.get(target) ?? []).map((id) => ({ bucket: id % 64, n: 1, total: id }))]),
  );
  return account({ records, version: 1, isMended, gapIn }, { ids, sums, versions, openLetters: letters });
}

test('finds nothing wrong when every record is accounted for', () => {
  expect(check({})).toEqual([]);
});

test('lets a view that was dropped lack rows until it is backfilled', () => {
  expect(check({ rows: { dropped: [2] }, gapIn: 'dropped' })).toEqual([]);
});

test.for([
  ['dropped: lost: 1', { rows: { dropped: [2] } }],
  ['dropped: doubled: 2', { rows: { dropped: [2, 2] }, gapIn: 'dropped' }],
  ['orders: lost: 1', { rows: { orders: [2] } }],
  ['orders: doubled: 1', { rows: { orders: [1, 1, 2] } }],
  ['orders: not due: 4', { rows: { orders: [1, 2, 4] } }],
  ['clicks: doubled: 5', { rows: { clicks: [5, 6] } }],
  ['clicks: lost: 5', { rows: { clicks: [] } }],
  ['order_sums: lost in the buckets: 2', { rows: { order_sums: [1] } }],
  ['order_sums: other rows in the buckets: 2', { rows: { order_sums: [1, 66] } }],
  ['lower: doubled: 2', { rows: { lower: [1, 2] } }],
  ['lower: lost: 2', { letters: [letter(3)] }],
  ['decode letters: lost: 3', { letters: [LETTERS[0]!] }],
  ['decode letters: doubled: 3', { letters: [...LETTERS, letter(3)] }],
  [
    'copies: a letter for a clean row: 1',
    { rows: { copies: [2] }, letters: [...LETTERS, letter(1, 'chaos.copies_mv')] },
  ],
  ['a letter that is not the record at its offset: letter-3', { letters: [{ ...letter(3), value: '{}' }] }],
  ['lower: a letter left after the mend: 2', { isMended: true }],
  ['a version other than 1: 0', { versions: [0, 1] }],
] as [string, object][])('reports %s', ([problem, damage]) => {
  expect(check(damage)).toContain(problem);
});
