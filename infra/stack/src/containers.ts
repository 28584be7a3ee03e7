import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import type { ClickHouseVersion } from './cache.ts';
import { CONFLUENT_API_PATH } from './registry.ts';
import { freePort } from './sandbox.ts';
import type { Stack } from './stack.ts';

const PROJECT_ROOT = fileURLToPath(new URL('../../..', import.meta.url));

export async function dockerAnswers(): Promise<boolean> {
  const { failed } = await execa('docker', ['version'], { reject: false, timeout: 5000 });
  return !failed;
}

/** The servers of the project's compose file, on free ports. */
export async function startContainers(version: ClickHouseVersion): Promise<Stack> {
  const { DockerComposeEnvironment, Wait } = await import('testcontainers');
  const [kafka, clickhouse, registry] = await Promise.all([freePort(), freePort(), freePort()]);
  const environment = await new DockerComposeEnvironment(PROJECT_ROOT, 'docker-compose.yml')
    .withEnvironment({
      KAFKA_PORT: String(kafka),
      CLICKHOUSE_PORT: String(clickhouse),
      REGISTRY_PORT: String(registry),
      CLICKHOUSE_VERSION: version,
    })
    .withDefaultWaitStrategy(Wait.forHealthCheck())
    .up(['kafka', 'clickhouse', 'registry']);
  return {
    brokers: [`127.0.0.1:${kafka}`],
    clickhouse: `http://127.0.0.1:${clickhouse}`,
    registry: `http://127.0.0.1:${registry}${CONFLUENT_API_PATH}`,
    stop: async () => {
      await environment.down({ removeVolumes: true });
    },
  };
}
