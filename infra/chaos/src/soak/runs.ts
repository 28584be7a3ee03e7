import { PATIENCE_MS } from '../waiting.ts';
import type { Soak } from './soak.ts';
import { judgeGrowth } from './usage.ts';

export interface Outcome {
  readonly figures: Readonly<Record<string, number>>;
  readonly problems: readonly string[];
}

const OUTAGE_ROWS_A_SECOND = 50_000;
const WARM_UP_MS = 10_000;
/** Several seconds of work, and several full blocks. */
const ROWS_AHEAD = 6_000_000;
/** Of each partition: more than all the rows ahead take, should they be in that one. */
const RETAINED_BYTES = 2 ** 29;

function during(ms: number): () => boolean {
  const end = Date.now() + ms;
  return () => Date.now() < end;
}

/** ClickHouse is killed under a steady load, which goes on until the gateway has caught up. */
export async function outage(soak: Soak, ms: number): Promise<Outcome> {
  const started = Date.now();
  const steady = (): number => ((Date.now() - started) / 1000) * OUTAGE_ROWS_A_SECOND;
  await soak.load(steady, during(WARM_UP_MS));
  await soak.clickhouse.kill();
  const { figures, problems } = judgeGrowth(await soak.load(steady, during(ms)));
  const backlog = soak.produced - soak.delivered;

  await soak.clickhouse.restart();
  const [restarted, hasTime] = [Date.now(), during(ms + PATIENCE_MS)];
  const isBehind = (): boolean => soak.produced - soak.delivered > 3 * OUTAGE_ROWS_A_SECOND;
  const catchingUp = await soak.load(steady, () => isBehind() && hasTime());
  if (isBehind()) problems.push('It does not catch up');
  return {
    figures: {
      ...figures,
      'rows of backlog': backlog,
      'seconds to catch up': Math.round((Date.now() - restarted) / 1000),
      'megabytes peak, catching up': Math.max(0, ...catchingUp.map(({ megabytes }) => megabytes)),
    },
    problems,
  };
}

/** The topic is kept just ahead of the gateway, which never waits for a record. */
export async function fullRate(soak: Soak, ms: number): Promise<Outcome> {
  await soak.retain(RETAINED_BYTES);
  const { figures, problems } = judgeGrowth(await soak.load(() => soak.delivered + ROWS_AHEAD, during(ms)));
  return { figures: { ...figures, 'rows a second': Math.round(soak.delivered / (ms / 1000)) }, problems };
}
