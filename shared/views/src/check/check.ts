import { type ClickHouse, type Graph, readLastingGraph, ServerError } from '@viewgate/clickhouse';
import { Fault, type Finding, type StreamConfig } from '@viewgate/core';
import { advice, inOrder } from './finding.ts';
import { aggregatingRule } from './rules/aggregating.ts';
import { blockScopeRule } from './rules/block-scope.ts';
import { deduplicationRule } from './rules/deduplication.ts';
import { durabilityRule } from './rules/durability.ts';
import { narrowingRule } from './rules/narrowing.ts';
import { needlessRule } from './rules/needless.ts';
import { readsRule } from './rules/reads.ts';
import { cascadeRule, fanOutRule, strayRule, unionRule } from './rules/shape.ts';
import { sourceRule } from './rules/source.ts';
import { statesRule } from './rules/states.ts';
import { targetKeyRule } from './rules/target-key.ts';
import { unmatchedRule } from './rules/unmatched.ts';
import { type Hop, readSubject, type Subject } from './subject.ts';

const VIEW_RULES: readonly ((hop: Hop, subject: Subject) => Finding[])[] = [
  readsRule,
  blockScopeRule,
  sourceRule,
  targetKeyRule,
  statesRule,
  aggregatingRule,
  unmatchedRule,
  narrowingRule,
];
const GRAPH_RULES = [
  unparsedRule,
  deduplicationRule,
  durabilityRule,
  fanOutRule,
  cascadeRule,
  strayRule,
  unionRule,
  needlessRule,
];

/** A table that takes inserts, and the stream that makes them if one is known. */
export interface Entry {
  readonly table: string;
  readonly stream?: StreamConfig;
}

export interface Checked {
  readonly graphs: readonly { readonly graph: Graph; readonly stream?: StreamConfig }[];
  readonly findings: readonly Finding[];
}

/** It only reads. */
export async function checkGraph(
  clickhouse: ClickHouse,
  given: Pick<Subject, 'graph' | 'stream' | 'isDraft'>,
): Promise<Finding[]> {
  const subject = await readSubject(clickhouse, given);
  return inOrder([
    ...subject.hops.flatMap((hop) => VIEW_RULES.flatMap((rule) => rule(hop, subject))),
    ...GRAPH_RULES.flatMap((rule) => rule(subject)),
  ]);
}

/** `declare` is for tables made from DDL files: it puts back what was changed in loading them. */
export async function checkTables(
  clickhouse: ClickHouse,
  entries: readonly Entry[],
  declare?: (graph: Graph) => void,
): Promise<Checked> {
  const graphs: Checked['graphs'][number][] = [];
  const findings: Finding[] = [];
  for (const { table, stream } of entries) {
    try {
      const graph = await readLastingGraph(clickhouse, table);
      declare?.(graph);
      graphs.push({ graph, stream });
      findings.push(...(await checkGraph(clickhouse, { graph, stream, isDraft: declare !== undefined })));
    } catch (error) {
      if (!(error instanceof Fault) || !['table-missing', 'view-cycle'].includes(error.code)) throw error;
      const { code: rule, message, fix = '' } = error;
      findings.push({ rule, severity: 'error', object: table, message, ...advice(fix) });
    }
  }
  return { graphs, findings: inOrder(findings) };
}

/** A SELECT that the server cannot resolve fails every insert; one that viewgate may not read is merely unchecked. */
function unparsedRule({ unparsed }: Subject): Finding[] {
  return unparsed.map(({ view: { name: object }, fault }) => {
    if (fault instanceof ServerError && fault.serverName !== 'ACCESS_DENIED') {
      const message = `Its SELECT no longer runs, so inserts fail: ${fault.message}`;
      const fix = advice('Restore what it reads, or mend it with ALTER TABLE … MODIFY QUERY.');
      return { rule: 'broken-view', severity: 'error', object, message, ...fix };
    }
    const message = `Its SELECT was not checked: ${fault.message}`;
    return { rule: 'unchecked', severity: 'warning', object, message, ...advice(fault.fix ?? '') };
  });
}
