import type { Database } from '@viewgate/stack';
import { figure, say } from './screen.ts';

/** For each pattern, its tables, and a query for the number of scans that they account for. */
const PATTERNS: [pattern: string, tables: string[], scans: string][] = [
  ['source', ['scans'], 'SELECT count() FROM scans'],
  ['roll-up', ['depot_hours'], 'SELECT countMerge(scans) FROM depot_hours'],
  ['reshaping', ['loads'], 'SELECT count() FROM loads'],
  ['latest version', ['latest_scans FINAL'], 'SELECT sum(step) FROM latest_scans FINAL'],
  ['routing', ['deliveries', 'movements'], 'SELECT (SELECT count() FROM deliveries) + (SELECT count() FROM movements)'],
];

/** Prints the counts, and gives how many scans each pattern lacks. */
export async function showCounts(database: Database, sent: number): Promise<Record<string, number>> {
  const missing: Record<string, number> = {};
  const line = (pattern: string, tables: string, scans: string): string =>
    pattern.padEnd(16) + tables.padEnd(42) + scans.padStart(14);
  say(line('pattern', 'rows', 'scans counted'), 'dim');
  for (const [pattern, tables, query] of PATTERNS) {
    const rows = await Promise.all(tables.map(async (table) => `${table} ${figure(await database.count(table))}`));
    const scans = Number(await database.sql(query));
    const text = line(pattern, rows.join(', '), figure(scans));
    missing[pattern] = sent - scans;
    if (scans === sent) say(text);
    else say(`${text}  ${figure(Math.abs(sent - scans))} too ${scans < sent ? 'few' : 'many'}`, 'yellow');
  }
  return missing;
}
