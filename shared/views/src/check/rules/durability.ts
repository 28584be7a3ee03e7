import { quoteTable, type Table } from '@viewgate/clickhouse';
import type { Finding } from '@viewgate/core';
import { familyOf, replicationOf, settingOf } from '../engines.ts';
import { listed, statements } from '../finding.ts';
import type { Subject } from '../subject.ts';

/** A part's files, its directory's entry, and the merged part that replaces it, after which the synced one is deleted. */
const FSYNC_SETTINGS = ['fsync_after_insert', 'fsync_part_directory', 'min_rows_to_fsync_after_merge'];

/** `no-fsync`. A Replicated table acknowledges a part that only one server has, unless there is a quorum. */
export function durabilityRule({ graph, stream, durability }: Subject): Finding[] {
  const settings = { ...stream?.settings, ...stream?.tables[graph.root.name]?.settings };
  const quorum = String(settings.insert_quorum ?? durability.quorum);
  const hasQuorum = quorum === 'auto' || Number(quorum) > 1;
  const lacking = (table: Table): string[] => {
    const replication = replicationOf(table);
    if (!familyOf(table) || replication === 'Shared' || (replication && hasQuorum)) return [];
    const defaults = replication ? durability.replicated : durability.plain;
    return FSYNC_SETTINGS.filter(
      (name) => !['1', 'true'].includes(settingOf(table, name) ?? String(defaults.includes(name))),
    );
  };
  const exposed = graph.tables.filter((table) => lacking(table).length > 0);
  if (exposed.length === 0) return [];

  const which = exposed.length === 1 ? exposed[0]?.name : `${exposed.length} tables of this graph`;
  const missing = FSYNC_SETTINGS.filter((name) => exposed.some((table) => lacking(table).includes(name)));
  const message = `A power loss can take acknowledged rows from ${which}, for lack of ${listed(missing)}. Syncing slows each insert.`;
  const alter = (table: Table): string =>
    `ALTER TABLE ${quoteTable(table)} MODIFY SETTING ${lacking(table)
      .map((name) => `${name} = 1`)
      .join(', ')}`;
  const note = exposed.some(replicationOf)
    ? "Run it on every replica. Or, where replicas have their own power, set insert_quorum: auto in the stream's settings."
    : undefined;
  return [
    { rule: 'no-fsync', severity: 'info', object: graph.root.name, message, ...statements(exposed.map(alter), note) },
  ];
}
