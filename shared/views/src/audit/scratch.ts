import { type ClickHouse, quoteName, quoteTable, type Table } from '@viewgate/clickhouse';

/** A session with temporary copies of tables, which have their defaults and none of their views. */
export class Scratch {
  readonly clickhouse: ClickHouse;
  private copies = 0;

  private constructor(clickhouse: ClickHouse) {
    this.clickhouse = clickhouse.session();
  }

  static async use<T>(clickhouse: ClickHouse, work: (scratch: Scratch) => Promise<T>): Promise<T> {
    const scratch = new Scratch(clickhouse);
    return work(scratch).finally(() => scratch.clickhouse.endSession());
  }

  /** Gives the name of an empty copy. */
  async copyOf(table: Table): Promise<string> {
    const name = `viewgate_audit_${this.copies++}`;
    await this.clickhouse.command(`CREATE TEMPORARY TABLE ${name} AS ${quoteTable(table)} ENGINE = Memory`);
    return name;
  }

  /** Gives the name of a table with the result of a query on another server. `columns` are its names and types. */
  async fetch(from: Scratch, query: string, columns: Readonly<Record<string, string>>): Promise<string> {
    const name = `viewgate_audit_${this.copies++}`;
    const definitions = Object.entries(columns).map(([column, type]) => `${quoteName(column)} ${type}`);
    await this.clickhouse.command(`CREATE TEMPORARY TABLE ${name} (${definitions.join(', ')}) ENGINE = Memory`);
    const body: Buffer[] = [];
    for await (const { buffer, byteOffset, byteLength } of from.clickhouse.fixedRows(query, 1))
      body.push(Buffer.from(buffer, byteOffset, byteLength));
    if (body.length > 0)
      await this.clickhouse.insert(name, { format: 'RowBinary', columns: Object.keys(columns), body });
    return name;
  }
}
