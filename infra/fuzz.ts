// Runs the tests' seeded fuzzers for longer: npm run fuzz -- [--seed N] [--runs N] [parser...]
import { randomInt } from 'node:crypto';
import { parseArgs } from 'node:util';

/** Throws on a finding, and may return counts of its outcomes. */
type Fuzzer = (seed: number, runs: number) => unknown;

const PARSERS = new Map([
  ['json', ['columns/test/fuzz.ts', 'fuzzJson']],
  ['type-names', ['columns/test/fuzz.ts', 'fuzzTypeNames']],
  ['record-batches', ['kafka/test/fuzz.ts', 'fuzzRecordBatches']],
  ['avro', ['columns/test/binary-fuzz.ts', 'fuzzAvro']],
  ['protobuf', ['columns/test/binary-fuzz.ts', 'fuzzProtobuf']],
] as [string, [file: string, fuzzer: string]][]);

function refuse(problem: string): never {
  console.error(`${problem}\nUsage: npm run fuzz -- [--seed N] [--runs N] [${[...PARSERS.keys()].join(' | ')}]...`);
  process.exit(2);
}

function readArguments(): { seed: number; runs: number; names: string[] } {
  try {
    const options = { seed: { type: 'string' }, runs: { type: 'string' } } as const;
    const { values, positionals } = parseArgs({ options, allowPositionals: true });
    const names = positionals.length > 0 ? positionals : [...PARSERS.keys()];
    return { seed: Number(values.seed ?? randomInt(2 ** 31)), runs: Number(values.runs ?? 20_000), names };
  } catch (error) {
    return refuse(String(error));
  }
}

const { seed, runs, names } = readArguments();
if (!Number.isInteger(seed) || !Number.isInteger(runs) || runs < 1) refuse('--seed and --runs take whole numbers.');
const chosen = names.map((name) => [name, ...(PARSERS.get(name) ?? refuse(`There is no parser ${name}.`))] as const);

for (const [name, file, exported] of chosen) {
  // Printed first, so that a hang can be repeated too.
  console.log(`${name} --seed ${seed} --runs ${runs}`);
  const fuzz: Fuzzer = (await import(`../shared/${file}`))[exported];
  console.log('  no finding', (await fuzz(seed, runs)) ?? '');
}
