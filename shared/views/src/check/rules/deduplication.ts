import {
  columnsBehind,
  isBefore26_12,
  obstaclesOf,
  quoteTable,
  type Table,
  UNSTABLE_FUNCTION,
  windowOf,
} from '@viewgate/clickhouse';
import type { Finding } from '@viewgate/core';
import { type Expression, isAggregate, partsOf, sqlOf } from '../../syntax/index.ts';
import { replicationOf } from '../engines.ts';
import { advice, listed, statements } from '../finding.ts';
import type { Hop, Subject } from '../subject.ts';

/** One insert may write this many parts to a table, by the default of `max_partitions_per_insert_block`. */
const LEAST_PARTS = 100;
/** A restart or a rebalance must fit in. */
const LEAST_SECONDS = 600;

/** All that could let a block count twice when it is sent again. */
export function deduplicationRule(subject: Subject): Finding[] {
  const { graph, stream, hops, isDraft } = subject;
  if (stream?.delivery === 'at_least_once') return [];
  const obstacles = obstaclesOf(graph).map(({ rule, table, view, message, fix, isStatement }): Finding => {
    // DDL files need no window, because `prepare` sets it, and `run` does not start without.
    const isLeftToPrepare = isDraft && isStatement;
    const mend = isStatement ? statements([fix], '`viewgate prepare` does this.') : advice(fix);
    return { rule, severity: isLeftToPrepare ? 'info' : 'error', object: (view ?? table).name, message, ...mend };
  });
  const isKnown = ({ view }: Hop): boolean =>
    obstacles.some(({ rule, object }) => rule === 'unstable-partition' && object === view.name);
  return [
    ...obstacles,
    ...hops.filter((hop) => !isKnown(hop)).flatMap(unstablePartition),
    ...graph.tables.flatMap((table) => smallWindow(table, subject)),
    ...alteredViews(subject),
  ];
}

/** Follows the partition's columns through subqueries, aliases and SQL functions. */
function unstablePartition({ view, source, feeds }: Hop): Finding[] {
  const { target } = view;
  const behind = columnsBehind(target, target.partitionKey).map(({ name }) => name);
  return feeds
    .filter(({ name }) => behind.includes(name))
    .flatMap(({ name, origins }) => {
      const parts = partsOf(origins);
      const chance = parts.find((part) => part.kind === 'call' && UNSTABLE_FUNCTION.test(part.name));
      const cause = chance ?? parts.find(mayChange);
      if (!cause) return [];
      const when = isAggregate(cause) ? 'without its failing rows' : 'later';
      const message = `${target.name} is partitioned by ${name}, which depends on ${sqlOf(cause)}. A block that is sent again ${when} could land in another partition, and count twice.`;
      const fix = advice(
        `Partition ${target.name} by a column that depends on the source row alone, in place of ${name}.`,
      );
      return { rule: 'unstable-partition', severity: chance ? 'error' : 'warning', object: view.name, message, ...fix };
    });

  function mayChange(part: Expression): boolean {
    if (part.kind === 'call') return isAggregate(part) || /^(dictGet|joinGet)/.test(part.name);
    const isLookedUp = part.kind === 'column' && part.table !== undefined;
    return part.kind === 'subquery' || (isLookedUp && part.table?.name !== source.name);
  }
}

function smallWindow(table: Table, { graph }: Subject): Finding[] {
  const { parts, seconds } = windowOf(table, graph.server);
  if (parts === 0 || (parts >= LEAST_PARTS && seconds >= LEAST_SECONDS)) return [];
  const setting = `${replicationOf(table) ? '' : 'non_'}replicated_deduplication_window`;
  const changes = [parts < LEAST_PARTS && `${setting} = 10000`, seconds < LEAST_SECONDS && `${setting}_seconds = 3600`];
  const memory = parts < LEAST_PARTS ? `its last ${parts} parts` : `a block for ${seconds} seconds`;
  const message = `${table.name} remembers only ${memory}. A block that is sent again after that cannot be recognised, so the stream must hold for a person to decide.`;
  const fix = statements([`ALTER TABLE ${quoteTable(table)} MODIFY SETTING ${changes.filter(Boolean).join(', ')}`]);
  return [{ rule: 'small-dedup-window', severity: 'warning', object: table.name, message, ...fix }];
}

/** The server does not tell a view that was altered from one that was created, only when either happened. */
function alteredViews({ graph: { server, views, root }, isDraft }: Subject): Finding[] {
  const recent = views.filter(({ modifiedAt }) => modifiedAt >= server.startedAt - 2).map(({ name }) => name);
  if (isDraft || !isBefore26_12(server) || recent.length === 0) return [];
  const message = `Created or altered since the server started: ${listed(recent)}. On ClickHouse ${server.version} an ALTER changes the key by which a view recognises a block, and a restart changes it back, so a block in flight at either moment holds the stream.`;
  const fix = advice('Run `viewgate pause` before you alter a view or restart the server, or upgrade to 26.12.');
  const object = recent.length === 1 ? (recent[0] ?? '') : root.name;
  return [{ rule: 'altered-view', severity: 'info', object, message, ...fix }];
}
