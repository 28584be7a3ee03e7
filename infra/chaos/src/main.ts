import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { Campaign, type Verdict } from './campaign.ts';
import { withRig } from './rig.ts';

const USAGE = 'Usage: npm run chaos -- [--seed WHOLE_NUMBER] [--minutes UP_TO_60] [--json]';

function readOptions(): { seed: number; minutes: number; json: boolean } {
  try {
    const { values } = parseArgs({
      options: { seed: { type: 'string' }, minutes: { type: 'string' }, json: { type: 'boolean' } },
    });
    const [seed, minutes] = [Number(values.seed ?? 1), Number(values.minutes ?? 1)];
    if (!Number.isSafeInteger(seed)) throw new Error(`${values.seed} is not a seed`);
    if (!(minutes > 0 && minutes <= 60)) throw new Error(`It cannot run for ${values.minutes} minutes`);
    return { seed, minutes, json: values.json ?? false };
  } catch (error) {
    console.error(`${(error as Error).message}\n${USAGE}`);
    return process.exit(2);
  }
}

function describe({ faults, records, during, problems }: Verdict): string[] {
  const total = Object.values(faults).reduce((sum, count) => sum + count, 0);
  const kinds = Object.entries(faults).sort(([a], [b]) => a.localeCompare(b));
  const work = Object.entries(during).map(([what, count]) => `${what} ${count}`);
  return [
    ...kinds.map(([name, count]) => `${String(count).padStart(6)}  ${name}`),
    `${total} faults, ${records} acknowledged records. Meanwhile: ${work.join(', ')}.`,
    problems.length === 0 ? 'PASSED: no row lost or doubled, and no hold left standing.' : 'FAILED:',
    ...problems.map((problem) => `  ${problem}`),
  ];
}

const { seed, minutes, json } = readOptions();
const directory = await mkdtemp(join(tmpdir(), `viewgate-chaos-${seed}-`));
console.error(`Seed ${seed}, ${minutes} min of faults. The logs are in ${directory}, and stay there if it fails.`);
const verdict = await withRig(directory, (rig) => new Campaign(rig).run(seed, Math.round(minutes * 60_000)));
console.log(json ? JSON.stringify({ seed, ...verdict }) : describe(verdict).join('\n'));
if (verdict.problems.length === 0) await rm(directory, { recursive: true });
// After a hang, the work that was given up on is still waiting.
process.exit(verdict.problems.length === 0 ? 0 : 1);
