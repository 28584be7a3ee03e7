import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import envPaths from 'env-paths';
import { execa } from 'execa';
import { requireInstalled } from './prerequisites.ts';

export const CLICKHOUSE_VERSIONS = ['26.12', '26.3'] as const;
export type ClickHouseVersion = (typeof CLICKHOUSE_VERSIONS)[number];

const KAFKA = '4.3.1';
const REGISTRY = '2.3.1.Final';
const CONFLUENT_KAFKA = '2.16.2';
const CACHE = envPaths('viewgate', { suffix: '' }).cache;

/** The class path of Kafka and its command-line tools. */
export async function kafkaClassPath(): Promise<string> {
  const jars = await cached(`kafka-${KAFKA}`, async (target, work) => {
    const dependencies = [
      ['org.apache.kafka', 'kafka_2.13', KAFKA],
      ['org.apache.kafka', 'kafka-tools', KAFKA],
      ['org.slf4j', 'slf4j-simple', '1.7.36'],
    ].map((artifact) => `<dependency>${coordinates(artifact)}</dependency>`);
    await writeFile(
      join(work, 'pom.xml'),
      `<project><modelVersion>4.0.0</modelVersion>${coordinates(['viewgate', 'stack', '0'])}
        <dependencies>${dependencies.join('')}</dependencies></project>`,
    );
    await maven(work, 'copy-dependencies', `-DoutputDirectory=${target}`);
  });
  return join(jars, '*');
}

export async function registryJar(): Promise<string> {
  const artifact = `io.apicurio:apicurio-registry-app:${REGISTRY}:tar.gz:all`;
  const directory = await cached(`apicurio-${REGISTRY}`, async (target, work) => {
    await writeFile(
      join(work, 'pom.xml'),
      `<project><modelVersion>4.0.0</modelVersion>${coordinates(['viewgate', 'stack', '0'])}</project>`,
    );
    await maven(work, 'unpack', `-Dartifact=${artifact}`, `-DoutputDirectory=${target}`);
  });
  return join(directory, `apicurio-registry-app-${REGISTRY}-runner.jar`);
}

/** A directory for PYTHONPATH. */
export function chdbPackages(version: ClickHouseVersion): Promise<string> {
  return pythonPackages(`chdb-core-${version}.0`, '--no-deps', `chdb-core==${version}.0`);
}

/** A directory for PYTHONPATH. */
export function confluentKafkaPackages(): Promise<string> {
  return pythonPackages(`confluent-kafka-${CONFLUENT_KAFKA}`, `confluent-kafka[avro,protobuf]==${CONFLUENT_KAFKA}`);
}

let pythonTag: Promise<string> | undefined;

async function pythonPackages(name: string, ...args: readonly string[]): Promise<string> {
  // Wheels are built for one Python.
  pythonTag ??= requireInstalled('python')
    .then(() => execa('python3', ['-c', 'import sys; print(sys.implementation.cache_tag)']))
    .then(({ stdout }) => stdout);
  return cached(`${name}-${await pythonTag}-${process.arch}`, async (target) => {
    await execa('python3', ['-m', 'pip', 'install', '--quiet', '--no-cache-dir', '--target', target, ...args]);
  });
}

function coordinates([group, artifact, version]: readonly string[]): string {
  return `<groupId>${group}</groupId><artifactId>${artifact}</artifactId><version>${version}</version>`;
}

async function maven(work: string, goal: string, ...args: readonly string[]): Promise<void> {
  await requireInstalled('java', 'maven');
  // A repository of its own, because Maven's shared one is not safe for two processes at once.
  const repository = `-Dmaven.repo.local=${join(work, 'repository')}`;
  const plugin = `org.apache.maven.plugins:maven-dependency-plugin:3.6.1:${goal}`;
  await execa('mvn', ['--quiet', '--batch-mode', repository, plugin, ...args], { cwd: work });
}

/** An entry appears whole, by a rename. When two processes fetch at once, the slower drops its copy. */
async function cached(name: string, fetch: (target: string, work: string) => Promise<void>): Promise<string> {
  const entry = join(CACHE, name);
  if (existsSync(entry)) return entry;
  console.error(`Fetching ${name} into ${CACHE}, once`);
  await mkdir(CACHE, { recursive: true });
  const work = await mkdtemp(join(CACHE, '.fetch-'));
  try {
    await fetch(join(work, name), work);
    await rename(join(work, name), entry);
  } catch (error) {
    if (!existsSync(entry)) throw error;
  } finally {
    await rm(work, { recursive: true, force: true });
  }
  return entry;
}
