import { ClickHouse } from '@viewgate/clickhouse';
import type { Database } from '@viewgate/stack';
import { stackAddresses } from '@viewgate/stack/testing';
import { afterAll } from 'vitest';
import { checkTables } from '../src/check/index.ts';

const url = stackAddresses().clickhouse;
export const clickhouse = ClickHouse.connect({ url, database: 'default', request_timeout: 30_000 });
afterAll(() => clickhouse.close());

export const WINDOW = 'SETTINGS non_replicated_deduplication_window = 1000';

export async function findingsOf(db: Database) {
  return (await checkTables(clickhouse, [{ table: `${db.name}.src` }])).findings;
}
