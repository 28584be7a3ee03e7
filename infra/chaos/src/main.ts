import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Campaign, sum, type Verdict } from './campaign.ts';
import { readOptions } from './options.ts';
import { withRig, withServers } from './rig.ts';

const USAGE =
  'Usage: npm run chaos -- [--seed FIRST] [--seeds UP_TO_1000] [--minutes UP_TO_60] [--faults UP_TO_3000] [--json]';
/** Twenty seeds then pass a thousand. */
const FAULTS_A_SEED = 55;

function addUp(tallies: readonly Readonly<Record<string, number>>[]): Record<string, number> {
  const total: Record<string, number> = {};
  for (const [name, count] of tallies.flatMap(Object.entries)) total[name] = (total[name] ?? 0) + count;
  return total;
}

function totalOf(verdicts: ReadonlyMap<number, Verdict>): Verdict {
  const all = [...verdicts.values()];
  return {
    faults: addUp(all.map(({ faults }) => faults)),
    during: addUp(all.map(({ during }) => during)),
    records: sum(all.map(({ records }) => records)),
    problems: [...verdicts].flatMap(([seed, { problems }]) => problems.map((problem) => `seed ${seed}: ${problem}`)),
  };
}

function summarize({ faults, records, during }: Verdict): string {
  const work = Object.entries(during).map(([what, count]) => `${what} ${count}`);
  return `${sum(Object.values(faults))} faults, ${records} acknowledged records. Meanwhile: ${work.join(', ')}.`;
}

function describe(verdict: Verdict): string[] {
  const kinds = Object.entries(verdict.faults).sort(([a], [b]) => a.localeCompare(b));
  return [
    ...kinds.map(([name, count]) => `${String(count).padStart(6)}  ${name}`),
    summarize(verdict),
    verdict.problems.length === 0 ? 'PASSED: no row lost or doubled, and no hold left standing.' : 'FAILED:',
    ...verdict.problems.map((problem) => `  ${problem}`),
  ];
}

const options = readOptions(USAGE, {
  seed: { least: 0, most: 2 ** 32, isWhole: true },
  seeds: { most: 1_000, isWhole: true },
  minutes: { most: 60 },
  faults: { most: 3_000, isWhole: true },
});
const { seed: first = 1, seeds = 1, minutes, faults = minutes ? undefined : FAULTS_A_SEED } = options;
const root = await mkdtemp(join(tmpdir(), 'viewgate-chaos-'));
console.error(`The logs are in ${root}, and those of a seed that fails stay there.`);

const verdicts = new Map<number, Verdict>();
while (verdicts.size < seeds) {
  // Seeds share their servers until one fails, which may leave a fault unhealed.
  await withServers(async (servers) => {
    for (let hasPassed = true; hasPassed && verdicts.size < seeds; ) {
      const seed = first + verdicts.size;
      const [directory, started] = [join(root, `seed-${seed}`), Date.now()];
      await mkdir(directory);
      const length = { faults, ms: minutes && Math.round(minutes * 60_000) };
      const verdict = await withRig(servers, `seed_${seed}`, directory, (rig) => new Campaign(rig).run(seed, length));
      verdicts.set(seed, verdict);
      hasPassed = verdict.problems.length === 0;
      const seconds = Math.round((Date.now() - started) / 1000);
      console.error(`Seed ${seed} ${hasPassed ? 'passed' : 'FAILED'} in ${seconds} s: ${summarize(verdict)}`);
      for (const problem of verdict.problems) console.error(`  ${problem}`);
      if (hasPassed) await rm(directory, { recursive: true });
    }
  });
}
const total = totalOf(verdicts);
console.log(options.json ? JSON.stringify({ seed: first, seeds, ...total }) : describe(total).join('\n'));
if (total.problems.length === 0) await rm(root, { recursive: true });
// After a hang, the work that was given up on is still waiting.
process.exit(total.problems.length === 0 ? 0 : 1);
