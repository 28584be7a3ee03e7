import { randomBytes } from 'node:crypto';
import { type ClickHouse, quoteName } from '@viewgate/clickhouse';
import { Fault } from '@viewgate/core';
import { identifier } from '../../syntax/index.ts';

/** One database of a unique name for each that the files mention. */
export class Scratch {
  private readonly prefix = `viewgate_check_${randomBytes(8).toString('hex')}_`;
  private readonly originals: string[] = [];
  private readonly created = new Set<string>();

  constructor(private readonly clickhouse: ClickHouse) {}

  get databases(): string[] {
    return [...this.created];
  }

  nameFor(original: string): string {
    if (!this.originals.includes(original)) this.originals.push(original);
    return `${this.prefix}${this.originals.indexOf(original)}`;
  }

  async createNamed(): Promise<void> {
    for (const name of this.originals.map((original) => this.nameFor(original))) {
      if (this.created.has(name)) continue;
      this.created.add(name);
      await this.clickhouse.command(`CREATE DATABASE ${quoteName(name)}`);
      const [row] = await this.clickhouse
        .with({ database: name })
        .rows<{ name: string }>('SELECT currentDatabase() AS name');
      if (row?.name !== name) {
        const message = 'The ClickHouse URL fixes the database, so names in the files could reach real tables.';
        throw new Fault('setup', 'database-fixed', message, 'Leave the database out of the URL.');
      }
    }
  }

  async drop(): Promise<void> {
    const dropping = this.clickhouse.with({ check_table_dependencies: 0, check_referential_table_dependencies: 0 });
    const failures: string[] = [];
    for (const name of this.created) {
      await dropping.command(`DROP DATABASE IF EXISTS ${quoteName(name)}`).catch((error: Fault) => {
        // A user who may not drop one could not create it either, and has been told so.
        if (!error.message.includes('ACCESS_DENIED')) failures.push(name);
      });
    }
    if (failures.length > 0) {
      throw new Fault('setup', 'scratch-left', `Could not drop ${failures.join(', ')}.`, 'Drop them by hand.');
    }
  }

  /** Puts the original names back into text, or into SQL. */
  reveal(text: string, isSql = false): string {
    return text.replace(new RegExp(`(\`?)${this.prefix}(\\d+)\\1`, 'g'), (_, quote: string, index: string) => {
      const original = this.originals[Number(index)] ?? '';
      if (quote) return quoteName(original);
      return isSql ? identifier(original) : original;
    });
  }
}
