import { closest, distance } from 'fastest-levenshtein';
import type { z } from 'zod';

export type ConfigPath = readonly PropertyKey[];

export interface ConfigProblem {
  readonly path: ConfigPath;
  readonly message: string;
}

/** Wrong usage or a wrong config file: the command exits with status 2. */
export class UsageError extends Error {
  override readonly name = 'UsageError';
}

/** Ends a sentence about a name that is not one of `valid`. */
export function suggest(given: string, valid: readonly string[]): string {
  if (valid.length === 0) return '';
  const lower = given.toLowerCase();
  const nearest = closest(lower, valid);
  const isNear = distance(lower, nearest) <= Math.max(2, lower.length / 3);
  const guess = isNear ? nearest : valid.find((name) => name.includes(lower) || lower.includes(name));
  return guess ? `; did you mean "${guess}"?` : `; the nearest is "${nearest}", of: ${valid.join(', ')}`;
}

/** Words zod's issues while the schema that raised them is still at hand. */
export const wordIssue: z.core.$ZodErrorMap = (issue) => {
  if (issue.code === 'unrecognized_keys') {
    const valid = Object.keys((issue.inst as z.ZodObject).shape);
    return issue.keys.map((key) => `unknown key${suggest(key, valid)}`).join('\n');
  }
  if (issue.input === undefined) return 'is required';
  if (issue.code === 'invalid_value') {
    return `${JSON.stringify(issue.input)} is not valid${suggest(String(issue.input), issue.values.map(String))}`;
  }
  if (issue.code === 'invalid_type' && (issue.expected === 'object' || issue.expected === 'record')) {
    return 'expected a map of keys to values';
  }
  return undefined;
};

export function problemsOf(error: z.ZodError): ConfigProblem[] {
  return error.issues.flatMap((issue): ConfigProblem[] => {
    if (issue.code !== 'unrecognized_keys') return [issue];
    const messages = issue.message.split('\n');
    return issue.keys.map((key, index) => ({ path: [...issue.path, key], message: messages[index] ?? issue.message }));
  });
}
