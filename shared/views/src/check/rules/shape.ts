import { quoteTable, replaceTable, type View } from '@viewgate/clickhouse';
import type { Finding } from '@viewgate/core';
import { advice, statements } from '../finding.ts';
import type { Subject } from '../subject.ts';
import { writesOf } from '../writes.ts';

const FAN_OUT = { many: 3, tooMany: 7 };
const DEPTH = { deep: 3, tooDeep: 4 };

/** `fan-out`: each view on a table is one more SELECT, and one more part, for every insert. */
export function fanOutRule({ graph }: Subject): Finding[] {
  return graph.tables.flatMap((table) => {
    const feeders = table === graph.root ? [graph] : graph.views.filter(({ target }) => target === table);
    const { size } = new Set(feeders.flatMap(({ children }) => children));
    if (size < FAN_OUT.many) return [];
    const isTooMany = size >= FAN_OUT.tooMany;
    const message = `${size} views read ${table.name}, which is ${isTooMany ? 'too many' : 'many'}: an insert waits for them all, and one into ${graph.root.name} makes ${writesOf(graph)} writes, each at least a part to merge.`;
    const fix = advice(
      'Merge views that group alike, turn views that only filter into routes, and read coarse periods from the finest roll-up. Until then, keep blocks large.',
    );
    return { rule: 'fan-out', severity: isTooMany ? 'warning' : 'info', object: table.name, message, ...fix };
  });
}

/** `deep-cascade`: the longest chain of views. */
export function cascadeRule({ graph }: Subject): Finding[] {
  const known = new Map<View, View[]>();
  const longest = (views: readonly View[]): View[] =>
    views.map(chainFrom).reduce((best, chain) => (chain.length > best.length ? chain : best), []);
  const chainFrom = (view: View): View[] => {
    const chain = known.get(view) ?? [view, ...longest(view.children)];
    known.set(view, chain);
    return chain;
  };
  const chain = longest(graph.children);
  const last = chain.at(-1);
  if (!last || chain.length < DEPTH.deep) return [];
  const message = `It is ${chain.length} views deep: ${chain.map(({ name }) => name).join(' → ')}. They run one after another in every insert, and a mistake in one silently reaches all below it.`;
  const fix = advice(
    `Let it read ${graph.root.name} or ${chain[0]?.target.name}, with the steps between as subqueries.`,
  );
  const severity = chain.length >= DEPTH.tooDeep ? 'warning' : 'info';
  return [{ rule: 'deep-cascade', severity, object: last.name, message, ...fix }];
}

/** `never-runs`: a cascade goes through targets, and the server accepts one through a view's name without a word. */
export function strayRule({ strays }: Subject): Finding[] {
  return strays.map((stray) => {
    const { above } = stray;
    const message = `It reads FROM the view ${above.name}, whose rows go to ${above.target.name}, so no insert sets it off.`;
    const select = replaceTable(stray.select, above, quoteTable(above.target));
    const fix = statements([`ALTER TABLE ${quoteTable(stray)} MODIFY QUERY ${select}`]);
    return { rule: 'never-runs', severity: 'error', object: `${stray.database}.${stray.table}`, message, ...fix };
  });
}

/** `never-runs`: the server takes a view with a UNION, and runs only its first branch. */
export function unionRule({ graph }: Subject): Finding[] {
  return graph.views.flatMap(({ name, target, unrunBranches }) => {
    if (unrunBranches === '') return [];
    const message = `An insert runs only the first branch of its UNION, so ${target.name} gets nothing from: ${unrunBranches}`;
    const fix = advice(`Give each branch a view of its own into ${target.name}.`);
    return { rule: 'never-runs', severity: 'error', object: name, message, ...fix };
  });
}
