import { parseArgs } from 'node:util';

/** What a flag takes: a number up to `most`, above zero unless `least` says otherwise. */
interface Bounds {
  readonly most: number;
  readonly least?: number;
  readonly isWhole?: boolean;
}

/** The numeric flags that were given, and `--json`. Exits with 2 on any other input. */
export function readOptions<Flag extends string>(
  usage: string,
  flags: Record<Flag, Bounds>,
  args = process.argv.slice(2),
): Partial<Record<Flag, number>> & { json?: boolean } {
  try {
    const options = Object.fromEntries(Object.keys(flags).map((flag) => [flag, { type: 'string' as const }]));
    const { json, ...given } = parseArgs({ args, options: { ...options, json: { type: 'boolean' } } }).values;
    const numbers = Object.entries(given).map(([flag, text]) => {
      const { most, least = Number.MIN_VALUE, isWhole } = flags[flag as Flag];
      const value = Number(text);
      if (value >= least && value <= most && (!isWhole || Number.isInteger(value))) return [flag, value];
      throw new Error(`--${flag} cannot be ${text}`);
    });
    return { ...Object.fromEntries(numbers), json };
  } catch (error) {
    return refuse((error as Error).message, usage);
  }
}

export function refuse(reason: string, usage: string): never {
  console.error(`${reason}\n${usage}`);
  return process.exit(2);
}
