import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readOptions, refuse } from '../options.ts';
import { Processes } from '../processes.ts';
import { fullRate, type Outcome, outage } from './runs.ts';
import { withSoak } from './soak.ts';

const USAGE = 'Usage: npm run soak -- outage|full-rate [--minutes FROM_0.2_TO_60] [--json]';
const RUNS = new Map([
  ['outage', { run: outage, minutes: 10 }],
  ['full-rate', { run: fullRate, minutes: 30 }],
]);

const [name = '', ...args] = process.argv.slice(2);
const chosen = RUNS.get(name) ?? refuse(`There is no run named "${name}"`, USAGE);
const { minutes = chosen.minutes, json } = readOptions(USAGE, { minutes: { least: 0.2, most: 60 } }, args);
const processes = new Processes(await mkdtemp(join(tmpdir(), 'viewgate-soak-')));
console.error(`${name} for ${minutes} min. The logs are in ${processes.directory}, and stay there if it fails.`);

const { figures, problems: found } = await withSoak(processes, async (soak): Promise<Outcome> => {
  const { figures, problems } = await chosen.run(soak, minutes * 60_000);
  const totals = { rows: soak.produced, 'gigabytes of disk': Number(soak.peakGigabytes.toFixed(1)) };
  return { figures: { ...figures, ...totals }, problems: problems.concat(await soak.finish().catch(String)) };
}).catch((error): Outcome => ({ figures: {}, problems: [String(error)] }));

const problems = [...found, ...processes.problems];
const lines = [
  ...Object.entries(figures).map(([what, figure]) => `${figure.toLocaleString('en').padStart(14)}  ${what}`),
  problems.length === 0 ? 'PASSED: every row once, and no growth in memory or handles.' : 'FAILED:',
  ...problems.map((problem) => `  ${problem}`),
];
console.log(json ? JSON.stringify({ run: name, minutes, figures, problems }) : lines.join('\n'));
if (problems.length === 0) await rm(processes.directory, { recursive: true });
process.exitCode = problems.length === 0 ? 0 : 1;
