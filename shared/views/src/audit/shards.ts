import { type ClickHouse, type Cluster, onShard } from '@viewgate/clickhouse';
import type { StoredLetter } from '@viewgate/letters';
import type { Hop } from './hop.ts';

/** The server on which one shard is audited. */
export interface Post {
  readonly clickhouse: ClickHouse;
  /** Undefined for the only one. */
  readonly shard: string | undefined;
}

/** One replica of each shard. It throws if a shard has none that answers, since rows would then seem to be missing. */
export function postsOf(cluster: Cluster, signal?: AbortSignal): Promise<Post[]> {
  return Promise.all(
    cluster.shards.map((shard) =>
      shard.ask(async (clickhouse, deadline) => {
        if (!cluster.isOneServer) await clickhouse.with({}, deadline).command('SELECT 1');
        return { clickhouse, shard: cluster.nameOf(shard) };
      }, signal),
    ),
  );
}

/** The letters as a single server would have them. One whose shard is gone keeps a name, so that it counts as untraceable. */
export function lettersAt(
  { shard: own }: Post,
  posts: readonly Post[],
  letters: readonly StoredLetter[],
): StoredLetter[] {
  return letters.flatMap((letter) => {
    if (letter.shard === own) return own === undefined ? letter : { ...letter, shard: undefined };
    return posts.some(({ shard }) => shard === letter.shard) ? [] : { ...letter, shard: letter.shard ?? '' };
  });
}

/** One hop for each view, over all the shards that have it. */
export function mergeHops(byShard: readonly { readonly post: Post; readonly hops: readonly Hop[] }[]): Hop[] {
  const groups = new Map<string, { hop: Hop; shard: string | undefined }[]>();
  for (const { post, hops } of byShard) {
    for (const hop of hops) {
      const key = `${hop.kind} ${hop.view}`;
      groups.set(key, [...(groups.get(key) ?? []), { hop, shard: hop.kind === 'view' ? post.shard : undefined }]);
    }
  }
  return Array.from(groups.values(), (parts): Hop => {
    const hops = parts.map(({ hop }) => hop);
    const measured = hops.filter(({ unit }) => unit !== undefined);
    const first = (measured[0] ?? hops[0]) as Hop;
    const isOneUnit = measured.every(({ unit }) => unit === first.unit);
    const sum = (figure: 'expected' | 'actual' | 'lettered'): number | undefined => {
      const values = hops.flatMap((hop) => hop[figure] ?? []);
      return values.length > 0 && (isOneUnit || figure === 'lettered') ? values.reduce((a, b) => a + b) : undefined;
    };
    const shares = hops.flatMap(({ share }) => share ?? []);
    return {
      ...first,
      ok: hops.every(({ ok }) => ok),
      judged: hops.every(({ judged }) => judged),
      findings: parts.flatMap(({ hop, shard }) =>
        hop.findings.map((finding) => ({ ...finding, message: onShard(shard, finding.message) })),
      ),
      reasons: parts.flatMap(({ hop, shard }) => hop.reasons.map((reason) => onShard(shard, reason))),
      expected: sum('expected'),
      actual: sum('actual'),
      lettered: sum('lettered'),
      // `min_pass` is held against each shard, so the lowest is the one that matters.
      share: shares.length > 0 ? Math.min(...shares) : undefined,
    };
  });
}
