import { partitionKey, type TopicPartition } from '@viewgate/core';

export interface Claim {
  readonly memberId: string;
  /** What it owned in its last generation. */
  readonly owned: readonly string[];
  /** A command that needs the stream to itself. */
  readonly isExclusive: boolean;
  /** When some members of one process get nothing, those of the lowest rank get the work. */
  readonly preference?: { readonly process: string; readonly rank: number };
}

/**
 * Spreads partitions evenly, moving as few as it can. The partitions of each bundle stay together: an open block must
 * be rebuilt by one member, whole.
 */
export function assignPartitions(
  claims: readonly Claim[],
  partitions: readonly TopicPartition[],
  bundles: readonly (readonly TopicPartition[])[],
): Map<string, TopicPartition[]> {
  const assigned = new Map(claims.map(({ memberId }): [string, TopicPartition[]] => [memberId, []]));
  const exclusive = claims.filter(({ isExclusive }) => isExclusive).sort((a, b) => b.owned.length - a.owned.length)[0];
  const takers = exclusive ? [exclusive] : claims;
  const ownerOf = new Map(
    takers.flatMap(({ memberId, owned }) => owned.map((key) => [key, assigned.get(memberId)] as const)),
  );
  const shares = takers.flatMap(({ memberId }) => [assigned.get(memberId) ?? []]);
  const lightest = (): TopicPartition[] =>
    shares.reduce((least, share) => (share.length < least.length ? share : least));

  const left = new Map(partitions.map((partition) => [partitionKey(partition), partition]));
  for (const bundle of bundles) {
    const share = bundle.map((partition) => ownerOf.get(partitionKey(partition))).find(Boolean) ?? lightest();
    for (const { topic, partition } of bundle)
      if (left.delete(partitionKey({ topic, partition }))) share.push({ topic, partition });
  }

  const fair = Math.floor(partitions.length / shares.length);
  let extras = partitions.length % shares.length;
  for (const [key, partition] of left) {
    const share = ownerOf.get(key);
    if (!share || share.length > fair || (share.length === fair && extras-- <= 0)) continue;
    share.push(partition);
    left.delete(key);
  }
  for (const partition of left.values()) lightest().push(partition);
  followPreferences(takers, assigned);
  return assigned;
}

function followPreferences(claims: readonly Claim[], assigned: Map<string, TopicPartition[]>): void {
  const ranked = claims
    .flatMap(({ memberId, preference }) => (preference ? { memberId, ...preference } : []))
    .sort((a, b) => a.rank - b.rank);
  const hasWork = (memberId: string): boolean => Boolean(assigned.get(memberId)?.length);
  for (const idle of ranked) {
    if (hasWork(idle.memberId)) continue;
    const busy = ranked.findLast(({ memberId, process }) => process === idle.process && hasWork(memberId));
    if (busy && busy.rank > idle.rank) assigned.set(idle.memberId, assigned.get(busy.memberId)?.splice(0) ?? []);
  }
}
