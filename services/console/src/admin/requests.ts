import { problemsOf, UsageError, wordIssue } from '@viewgate/core';
import { z } from 'zod';

const selection = z.strictObject({
  cause: z.string().optional(),
  ids: z.array(z.string()).optional(),
  /** Keeps out letters that came after the operator last looked. */
  until: z.number().optional(),
});

export const replayRequest = selection.extend({
  dryRun: z.boolean().optional(),
  /** Corrected values. With these, only their letters are replayed. */
  mends: z
    .array(
      z
        .strictObject({ id: z.string(), value: z.string(), value_encoding: z.literal('base64').optional() })
        .refine(({ value, value_encoding }) => !value_encoding || z.base64().safeParse(value).success, {
          error: 'the value is not base64',
        }),
    )
    .optional(),
  rate: z.number().min(1).optional(),
  verdict: z.enum(['resend', 'skip']).optional(),
});
export type ReplayRequest = z.output<typeof replayRequest>;

export const discardRequest = selection
  .extend({ all: z.literal(true).optional() })
  .refine(({ cause, ids, all }) => cause ?? ids ?? all, 'give "cause" or "ids", or "all": true');
export type DiscardRequest = z.output<typeof discardRequest>;

export const resumeRequest = z.strictObject({ verdict: z.enum(['resend', 'skip']).optional() });
export type ResumeRequest = z.output<typeof resumeRequest>;

export const pageRequest = z.strictObject({
  cause: z.string(),
  before: z.coerce.number().optional(),
  limit: z.coerce.number().int().min(1).max(200).default(20),
});
export type PageRequest = z.output<typeof pageRequest>;

export function parse<Schema extends z.ZodType>(schema: Schema, given: unknown): z.output<Schema> {
  const { data, error } = schema.safeParse(given ?? {}, { error: wordIssue });
  if (!error) return data;
  const problems = problemsOf(error).map(({ path, message }) => `${path.join('.') || 'the request'}: ${message}`);
  throw new UsageError(problems.join('\n'));
}
