import { type ClickHouse, quoteTable, type Table } from '@viewgate/clickhouse';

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
}
