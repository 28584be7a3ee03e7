import type { ClickHouseVersion } from './cache.ts';
import { startClickHouse } from './clickhouse.ts';
import { dockerAnswers, startContainers } from './containers.ts';
import { startKafka } from './kafka.ts';
import { requireInstalled } from './prerequisites.ts';
import { startRegistry } from './registry.ts';

export interface StackAddresses {
  readonly brokers: string[];
  readonly clickhouse: string;
  /** The base of the Confluent API. */
  readonly registry: string;
}

/** Its JSON is its addresses. */
export interface Stack extends StackAddresses {
  stop(): Promise<void>;
}

export interface StackOptions {
  readonly clickhouse?: ClickHouseVersion;
  /** False runs local processes even where a Docker engine answers, as does VIEWGATE_DOCKER=0. */
  readonly docker?: boolean;
}

export async function startStack(options: StackOptions = {}): Promise<Stack> {
  const { clickhouse: version = '26.12', docker = process.env.VIEWGATE_DOCKER !== '0' } = options;
  if (docker && (await dockerAnswers())) return startContainers(version);
  await requireInstalled('java', 'maven', 'python');
  const starting = [startKafka(), startClickHouse({ version }), startRegistry()] as const;
  const stop = async (): Promise<void> => {
    await Promise.allSettled(starting.map(async (part) => (await part).stop()));
  };
  try {
    const [kafka, clickhouse, registry] = await Promise.all(starting);
    return { brokers: kafka.brokers, clickhouse: clickhouse.url, registry: registry.url, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
