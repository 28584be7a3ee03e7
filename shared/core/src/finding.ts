/** What `viewgate check` says about one table or view. */
export interface Finding {
  readonly rule: string;
  /** `error` is for what gives wrong data or breaks the promise. */
  readonly severity: 'error' | 'warning' | 'info';
  /** `db.name`, or a file if a statement in it names nothing. */
  readonly object: string;
  readonly message: string;
  readonly fix: string;
  /** Statements to run, a file for `viewgate swap`, or words. */
  readonly fixKind: 'sql' | 'swap' | 'advice';
  readonly file?: string;
  readonly line?: number;
}
