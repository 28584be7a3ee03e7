import { shortHash } from '@viewgate/core';
import { expect, test } from 'vitest';
import { fromCommit, toCommit } from '../src/checkpoint.ts';
import { ShardJournal, takingTurns } from '../src/cluster/shard-journal.ts';
import { note } from '../src/journal.ts';

const range = (count) => Array.from({ length: count }, (_, index) => index);

test.for([
  [4, 24],
  [10, 9],
  [25, 3],
])('an intent for %i shards with %i views each fits in an offset commit, beside a hold', ([shards, views]) => {
  const fingerprint = (shard) => {
    const table = (at) => shortHash([shard, at], 6);
    return {
      views: range(views).map((at) => [shortHash([at], 6), '', table(at), shortHash(['rules', at], 4)]),
      root: 'abcd',
      parts: Object.fromEntries(range(views + 1).map((at) => [table(at), Number.parseInt(table(-at - 1), 16)])),
      time: 1_800_000_000_000 + shard,
    };
  };
  const prefixes = range(shards).map((shard) => shortHash(['shard', shard], 6));
  const progress = {
    routing: 'routing',
    begun: Object.fromEntries(prefixes.map((prefix, shard) => [`${prefix}.abcdef`, fingerprint(shard)])),
    facts: prefixes.flatMap((prefix) => range(4).map((fact) => `${prefix}.${shortHash([prefix, fact])}`)),
  };
  const checkpoint = {
    ...{ topic: 't', partition: 0, offset: 1, topicId: 'id' },
    intent: { block: 'b', time: 1, partitions: 1, end: 2, records: 1, progress },
    hold: { kind: 'judgement', code: 'code', message: 'message', since: 1 },
  };
  expect(fromCommit(toCommit(checkpoint))).toEqual(checkpoint);
});

test("shards that note their progress at the same time keep each other's, and see only their own", async () => {
  const whole = {
    progress: { routing: '', begun: {}, facts: ['decoded'] },
    async save(progress) {
      await new Promise(setImmediate);
      whole.progress = progress;
    },
  };
  const inTurn = takingTurns();
  const [east, west] = ['east', 'west'].map((name) => new ShardJournal(whole, `${name}.`, name, inTurn));
  await Promise.all([note(east, 'one'), note(west, 'two')]);
  expect([whole.progress.facts, west.progress.facts]).toEqual([['decoded', 'east.one', 'west.two'], ['two']]);
});
