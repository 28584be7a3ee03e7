import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type ClickHouseVersion, chdbPackages } from './cache.ts';
import { freePort, Sandbox } from './sandbox.ts';

export interface ClickHouseOptions {
  readonly version?: ClickHouseVersion;
  /** Kept after `stop`. By default the data is in a temporary directory. */
  readonly dataDir?: string;
}

export interface LocalClickHouse {
  readonly url: string;
  /** As kill -9. */
  kill(): Promise<void>;
  /** On the same port and data; kills the server first if it is running. */
  restart(): Promise<void>;
  stop(): Promise<void>;
}

const FRONT = fileURLToPath(new URL('../front/server.py', import.meta.url));

export async function startClickHouse({
  version = '26.12',
  dataDir,
}: ClickHouseOptions = {}): Promise<LocalClickHouse> {
  const packages = await chdbPackages(version);
  return Sandbox.open('clickhouse', async (sandbox) => {
    const port = await freePort();
    const server = sandbox.server({
      name: 'clickhouse',
      command: ['python3', '-B', FRONT, String(port), dataDir ?? join(sandbox.directory, 'data')],
      env: { PYTHONPATH: packages, TMPDIR: sandbox.directory, TZ: 'UTC' },
      ready: 'Ready for connections',
    });
    await server.restart();
    return {
      url: `http://127.0.0.1:${port}`,
      kill: () => server.kill(),
      restart: () => server.restart(),
      stop: () => sandbox.close(),
    };
  });
}
