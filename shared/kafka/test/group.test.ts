import { once } from 'node:events';
import { Fault } from '@viewgate/core';
import { eventually } from '@viewgate/stack/testing';
import { expect, test, vi } from 'vitest';
import type { Generation } from '../src/index.ts';
import { connect, connectByProxy, freshTopic, groupOptions } from './broker.ts';
import { API, answerWith, LOSE_RESPONSE } from './proxy.ts';

const FENCED = { kind: 'passing', code: 'fenced' };

const ended = async ({ ending }: Generation) => ending.aborted || (await once(ending, 'abort'));

test('shares partitions, passes user data, and rebalances whenever anybody joins or leaves', async () => {
  const client = connect();
  const { topic } = await freshTopic(client, {}, 2);
  const options = groupOptions(topic, { sessionTimeoutMs: 3_000 });
  const assign = vi.fn(options.assign);
  const [a, b] = [0, 1].map(() => client.groupMember({ ...options, assign }));
  const alone = await a!.join([topic]);
  const joining = b!.join([topic], Buffer.from('b'));
  await ended(alone);
  // Until it joins again, it can finish its work.
  await alone.confirm();
  await alone.commit([{ topic, partition: 0, offset: 1, metadata: '' }]);
  const [leader, follower] = await Promise.all([a!.join([topic], Buffer.from('a')), joining]);
  await expect(alone.confirm()).rejects.toMatchObject(FENCED);
  expect([leader, follower].flatMap(({ assigned }) => assigned.map(({ partition }) => partition)).sort()).toEqual([
    0, 1,
  ]);

  const expected = [leader, follower].map(({ memberId }, index) => ({
    memberId,
    topics: [topic],
    userData: Buffer.from('ab'[index]!),
  }));
  expect(assign.mock.lastCall?.[0]).toEqual(expect.arrayContaining(expected));
  const members = expected.map((member, index) => ({ ...member, assigned: [leader, follower][index]!.assigned }));
  expect(await client.groupMembers(options.groupId)).toEqual(expect.arrayContaining(members));

  const unchanged = b!.join([topic], Buffer.from('b'));
  await ended(leader);
  await Promise.all([a!.join([topic]), unchanged]);
  await b!.leave();
  expect(await client.groupMembers(options.groupId)).toHaveLength(1);
  expect((await a!.join([topic])).assigned).toEqual([{ topic, partition: 0 }]);
});

test('keeps offsets and their metadata', async () => {
  const client = connect();
  const [one, other] = await Promise.all([freshTopic(client), freshTopic(client)]);
  const options = groupOptions(one.topic);
  expect(await client.committedOffsets(options.groupId)).toEqual([]);
  expect(await client.groupMembers(options.groupId)).toEqual([]);
  const generation = await client.groupMember(options).join([one.topic]);
  const offsets = [
    { ...one, offset: 2 ** 52 + 1, metadata: '{"é":"😀"}' },
    { ...other, offset: 0, metadata: '' },
  ];
  await generation.commit(offsets);
  expect(await client.committedOffsets(options.groupId)).toEqual(expect.arrayContaining(offsets));
  await expect(generation.commit([{ ...one, offset: 1, metadata: 'x'.repeat(5_000) }])).rejects.toMatchObject({
    kind: 'setup',
    code: 'commit-too-large',
  });
  expect(generation.ending.aborted).toBe(true);
});

test.each(['confirm', 'commit'] as const)(
  'fences the %s of a member that the group went on without',
  async (action) => {
    const client = connect();
    const to = await freshTopic(client);
    // So long a session that no heartbeat tells the slow member first.
    const options = groupOptions(to.topic, { sessionTimeoutMs: 30_000, rebalanceTimeoutMs: 300 });
    const slow = client.groupMember(options);
    const stale = await slow.join([to.topic]);
    const current = await client.groupMember(options).join([to.topic]);
    await current.commit([{ ...to, offset: 9, metadata: 'current' }]);
    await expect(stale[action]([{ ...to, offset: 1, metadata: 'stale' }])).rejects.toMatchObject(FENCED);
    expect(stale.ending.aborted).toBe(true);
    expect(await client.committedOffsets(options.groupId)).toMatchObject([{ offset: 9, metadata: 'current' }]);
    expect((await slow.join([to.topic])).memberId).not.toBe(stale.memberId);
  },
);

test('fences a former owner as soon as a rebalance is completing, before anybody is assigned', async () => {
  const client = connect();
  const { topic } = await freshTopic(client);
  const options = groupOptions(topic, { sessionTimeoutMs: 30_000, rebalanceTimeoutMs: 1_000 });
  const stale = await client.groupMember(options).join([topic]);
  const assign: typeof options.assign = async (members) => {
    await expect(stale.confirm()).rejects.toMatchObject(FENCED);
    return options.assign(members);
  };
  expect((await client.groupMember({ ...options, assign }).join([topic])).assigned).toHaveLength(1);
});

test('tries a commit once, and then ends the generation', async () => {
  const [client, proxy] = await connectByProxy();
  const to = await freshTopic(client);
  const member = client.groupMember(groupOptions(to.topic));
  const generation = await member.join([to.topic]);
  const offsets = [{ ...to, offset: 1, metadata: '' }];
  proxy.interfere(API.commit, LOSE_RESPONSE);
  await expect(generation.commit(offsets)).rejects.toMatchObject({ kind: 'passing' });
  expect(generation.ending.aborted).toBe(true);
  await expect(generation.commit(offsets)).rejects.toMatchObject(FENCED);
  await expect(generation.confirm()).rejects.toMatchObject(FENCED);
  expect(proxy.requests(API.commit)).toHaveLength(1);
  await (await member.join([to.topic])).commit(offsets);
});

test.each([14, 15, 16])('joins and confirms through coordinator error %i', async (errorCode) => {
  const [client, proxy] = await connectByProxy();
  const { topic } = await freshTopic(client);
  proxy.interfere(API.join, answerWith(errorCode, 12));
  const generation = await client.groupMember(groupOptions(topic)).join([topic]);
  proxy.interfere(API.heartbeat, answerWith(errorCode, 12), 2);
  await generation.confirm();
  expect(generation.ending.aborted).toBe(false);
  expect(proxy.requests(API.findCoordinator).length).toBeGreaterThanOrEqual(4);
});

test('outlives its session by heartbeats, while assigning too, and ends when they fail', async () => {
  const [client, proxy] = await connectByProxy();
  const { topic } = await freshTopic(client);
  const options = groupOptions(topic, { sessionTimeoutMs: 1_500 });
  const assign = vi.fn<typeof options.assign>(async (members) => {
    await eventually(() => expect(proxy.requests(API.heartbeat).length).toBeGreaterThan(12));
    return options.assign(members);
  });
  const generation = await client.groupMember({ ...options, assign }).join([topic]);
  expect(assign).toHaveBeenCalledOnce();
  proxy.interfere(API.heartbeat, LOSE_RESPONSE, 1_000);
  await ended(generation);
  await expect(generation.confirm()).rejects.toMatchObject(FENCED);
});

test("throws the assignor's error, and does not hold up the group", async () => {
  const client = connect();
  const { topic } = await freshTopic(client);
  const error = new Fault('passing', 'own-trouble', 'from assign');
  const options = groupOptions(topic);
  const member = client.groupMember({ ...options, assign: vi.fn(options.assign).mockRejectedValueOnce(error) });
  await expect(member.join([topic])).rejects.toBe(error);
  expect(await client.groupMembers(options.groupId)).toEqual([]);
  expect((await member.join([topic])).assigned).toHaveLength(1);
});

test('gives up a waiting join when told to', async () => {
  const client = connect();
  const { topic } = await freshTopic(client);
  const options = groupOptions(topic, { rebalanceTimeoutMs: 120_000 });
  const first = client.groupMember(options);
  await first.join([topic]);
  const stop = new AbortController();
  const second = client.groupMember(options);
  const waiting = second.join([topic], undefined, stop.signal);
  await eventually(async () => expect(await client.groupMembers(options.groupId)).toHaveLength(2));
  stop.abort(new Error('stopped'));
  await expect(waiting).rejects.toThrow('stopped');
  await first.leave();
  expect((await second.join([topic])).assigned).toHaveLength(1);
});

test('lets a static member take its own place with no rebalance, fences it, and refuses its double', async () => {
  const client = connect();
  const { topic } = await freshTopic(client);
  const options = groupOptions(topic, { instanceId: 'pod-0', sessionTimeoutMs: 120_000, rebalanceTimeoutMs: 120_000 });
  const assign = vi.fn(options.assign);
  const first = client.groupMember({ ...options, assign });
  const before = await first.join([topic]);
  const second = client.groupMember({ ...options, assign });
  const after = await second.join([topic]);
  await after.confirm();
  expect(after).toMatchObject({ isInherited: true, generationId: before.generationId, assigned: before.assigned });
  expect(assign).toHaveBeenCalledOnce();
  await expect(before.commit([{ topic, partition: 0, offset: 1, metadata: '' }])).rejects.toMatchObject(FENCED);
  expect(await second.join([topic])).toMatchObject({ isInherited: false, generationId: before.generationId + 1 });
  await expect(before.confirm()).rejects.toMatchObject(FENCED);
  await expect(first.join([topic])).rejects.toMatchObject({ kind: 'setup', code: 'instance-in-use' });
  await second.leave();
  expect(await client.groupMembers(options.groupId)).toHaveLength(1);
});

test('names a session timeout that the broker refuses', async () => {
  const member = connect().groupMember(groupOptions('any', { sessionTimeoutMs: 10 }));
  await expect(member.join(['any'])).rejects.toMatchObject({ kind: 'setup', code: 'session-timeout' });
});
