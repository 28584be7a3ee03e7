import type { Finding } from '@viewgate/core';

export type Fix = Pick<Finding, 'fix' | 'fixKind'>;

export function advice(fix: string): Fix {
  return { fix, fixKind: 'advice' };
}

/** Ready to paste: the note goes in as a comment. */
export function statements(sql: readonly string[], note?: string): Fix {
  const comment = note === undefined ? [] : note.split(/\r\n?|\n/).map((line) => `-- ${line}`);
  return { fix: [...comment, ...sql.map((statement) => `${statement};`)].join('\n'), fixKind: 'sql' };
}

export function listed(names: readonly string[]): string {
  return new Intl.ListFormat('en-GB').format(names);
}

const SEVERITIES = ['error', 'warning', 'info'];

/** Each once, since streams may share tables; the gravest first. */
export function inOrder(findings: readonly Finding[]): Finding[] {
  const distinct = new Map(findings.map((finding) => [JSON.stringify(finding), finding]));
  return [...distinct.values()].sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
}
