import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { fromCommit, openIntents, toCommit } from '../src/checkpoint.ts';
import { BloomFilter } from '../src/dedupe/bloom.ts';
import { repeatsAmong } from '../src/dedupe/decide.ts';
import { findBadRows } from '../src/isolate/find-bad-rows.ts';
import { TraitIndex } from '../src/isolate/traits.ts';
import { allRows } from '../src/row-lists.ts';
import { ViewConcurrency } from '../src/view-concurrency.ts';

const seeded = { seed: 1 };

describe('finding bad rows', () => {
  /** Rows have one column, and a probe fails where `fails` says so. */
  async function search(values, fails, traits = []) {
    let probes = 0;
    const probe = async (rows) => {
      probes++;
      return fails(Array.from(rows)) ? { message: 'no' } : undefined;
    };
    const likeness = (rows, _, kind) => (kind === 'value' ? rows.map((row) => values[row]) : undefined);
    const bad = await findBadRows(allRows(values.length), {
      probe,
      probeEach: (rows) => Promise.all(rows.map((row) => probe([row]))),
      index: new TraitIndex({ count: values.length, likeness }),
      columnsFor: () => ['value'],
      traits,
    });
    return { rows: [...bad.keys()].sort((a, b) => a - b), bad, probes };
  }

  test('gives exactly the rows that fail alone, however little their values tell', () =>
    fc.assert(
      fc.asyncProperty(
        fc.array(fc.tuple(fc.nat(3), fc.boolean()), { minLength: 1, maxLength: 200, size: 'max' }),
        async (rows) => {
          const isBad = (row) => rows[row][0] === 0 || (rows[row][0] === 1 && rows[row][1]);
          const found = await search(
            rows.map(([value]) => value),
            (some) => some.some(isBad),
          );
          expect(found.rows).toEqual([...rows.keys()].filter(isBad));
        },
      ),
      seeded,
    ));

  test('gives a set that fails only together, and no more', () =>
    fc.assert(
      fc.asyncProperty(fc.uniqueArray(fc.nat(299), { minLength: 2, maxLength: 4 }), async (set) => {
        const { rows, bad } = await search([...allRows(300)], (some) => set.every((row) => some.includes(row)));
        expect(rows).toEqual(set.toSorted((a, b) => a - b));
        expect(bad.get(set[0]).scope).toBe('set');
      }),
      { ...seeded, numRuns: 30 },
    ));

  test('what one block taught makes the next cost one probe for each bad row, and one more', async () => {
    const values = Array.from({ length: 20_000 }, (_, row) => (row % 400 === 399 ? 0 : 1 + (row % 900)));
    const [fails, traits] = [(some) => some.some((row) => values[row] === 0), []];
    expect((await search(values, fails, traits)).probes).toBeLessThan(100);
    expect(await search(values, fails, traits)).toMatchObject({ rows: { length: 50 }, probes: 51 });
  });
});

describe('dedupe', () => {
  const sightings = fc.uniqueArray(
    fc.record({ source: fc.nat(1), offset: fc.nat(9), item: fc.constant(0), time: fc.nat(60) }),
    {
      selector: ({ source, offset }) => `${source} ${offset}`,
    },
  );

  test('winners are more than a window apart, and a second delivery in any order decides alike', () =>
    fc.assert(
      fc.property(sightings, fc.nat(10), (all, cut) => {
        const winnersOf = (candidates, ledger) => {
          const repeats = repeatsAmong(candidates, ledger, 10);
          return candidates.filter((candidate) => !repeats.includes(candidate));
        };
        const ledger = winnersOf(all.slice(0, cut), []);
        const winners = winnersOf(all.slice(cut), ledger);
        const kept = [...ledger, ...winners];
        for (const one of all) {
          const near = kept.filter(({ time }) => Math.abs(time - one.time) <= 10);
          expect(kept.includes(one) ? near.length === 1 : near.length > 0).toBe(true);
        }
        expect(winnersOf(all.slice(cut).reverse(), structuredClone([...kept, ...winners])).reverse()).toEqual(winners);
      }),
      { ...seeded, numRuns: 500 },
    ));

  test('the filter never calls a seen key new, and seldom a new one seen', () => {
    const keys = fc.sample(fc.noBias(fc.tuple(fc.nat(2 ** 32 - 1), fc.nat(2 ** 32 - 1))), {
      ...seeded,
      numRuns: 50_000,
    });
    const filter = new BloomFilter(keys.length);
    expect(keys.filter(([first, second]) => filter.add(first, second)).length).toBeLessThan(10);
    expect(keys.every(([first, second]) => filter.add(first, second))).toBe(true);
  });
});

describe('checkpoints', () => {
  const place = { topic: 't', partition: 0, offset: 5 };
  const intent = {
    block: 'b',
    time: 1,
    partitions: 1,
    end: 9,
    records: 4,
    progress: { routing: 'r', begun: {}, facts: ['f'] },
  };

  test('a hold of any length is cut to fit, and the intent beside it comes back whole', () =>
    fc.assert(
      fc.property(fc.string({ unit: 'binary', maxLength: 5000, size: 'max' }), (message) => {
        const commit = toCommit({
          ...place,
          topicId: 'id',
          intent,
          hold: { kind: 'setup', code: 'c', message, fix: message, since: 1 },
        });
        expect(Buffer.byteLength(commit.metadata)).toBeLessThanOrEqual(4096);
        expect(fromCommit(commit)).toMatchObject({ ...place, intent, hold: { code: 'c' } });
      }),
      { ...seeded, numRuns: 30 },
    ));

  test('format 1, as it was first stored, still opens; a later one is refused, and a foreign one is none', () => {
    const metadata = `{"viewgate":1,"topicId":"id","intent":{"block":"b","time":1,"partitions":1,"end":9,"records":4,"progress":{"routing":"r","begun":{"t":{"views":[["a","","b","c"]],"root":"d","parts":{"b":2},"time":1}},"facts":[]}}}`;
    expect(openIntents([{ ...place, metadata }])).toMatchObject([
      { block: 'b', progress: { begun: { t: { parts: { b: 2 } } } } },
    ]);
    expect(() => fromCommit({ ...place, metadata: '{"viewgate":2}' })).toThrow('cannot read');
    expect(fromCommit({ ...place, metadata: 'theirs' })).toBeUndefined();
  });

  test('an intent that lacks a partition has no progress to go on from', () => {
    const commit = toCommit({ ...place, topicId: 'id', intent: { ...intent, partitions: 2 } });
    expect(openIntents([commit])).toMatchObject([{ progress: undefined }]);
  });
});

test.each([
  [100, 400, true, 1],
  [100, 95, true, 12],
  [400, 100, false, 2],
])(
  'views that take %i ms in parallel and %i ms in turn end up parallel: %s',
  (parallel, inTurn, isParallel, mostTrials) => {
    const concurrency = new ViewConcurrency();
    const sent = Array.from({ length: 200 }, () => {
      const way = concurrency.next;
      concurrency.observe(way, 1000, way ? parallel : inTurn);
      return way;
    });
    expect(concurrency.choice.isParallel).toBe(isParallel);
    expect(sent.slice(isParallel ? 0 : 40).filter((way) => way !== isParallel).length).toBeLessThanOrEqual(mostTrials);
  },
);
