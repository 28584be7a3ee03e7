/**
 * Why work cannot go on now. `passing` clears with time, `setup` once somebody mends the cause, and `judgement` only
 * when a person says how to go on, because no way is provably exact.
 */
export type FaultKind = 'passing' | 'setup' | 'judgement';

/** Trouble in the outside world, as opposed to a bug. It unwinds to the retry loop that owns the work. */
export class Fault extends Error {
  override readonly name: string = 'Fault';

  constructor(
    readonly kind: FaultKind,
    /** Stable and kebab-case: runbooks and alerts refer to it. */
    readonly code: string,
    message: string,
    /** What the engineer on call should do. */
    readonly fix?: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
