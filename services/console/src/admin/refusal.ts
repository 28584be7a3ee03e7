import { Fault, UsageError } from '@viewgate/core';
import type { ErrorBody } from './api.ts';

/** An error with its answer, in a form that can cross from one thread to another. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    readonly body: ErrorBody,
  ) {
    super(body.message);
  }
}

/** Undefined for a bug. */
export function refusalOf(error: unknown): Refusal | undefined {
  if (error instanceof Refusal) return error;
  if (error instanceof UsageError) return new Refusal(400, { code: 'bad-request', message: error.message });
  if (!(error instanceof Fault)) return undefined;
  const { kind, code, message, fix } = error;
  return new Refusal(kind === 'passing' ? 503 : 409, { code, message, fix });
}
