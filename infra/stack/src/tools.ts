import type { Readable } from 'node:stream';
import { execa } from 'execa';
import { confluentKafkaPackages, kafkaClassPath } from './cache.ts';

/** A quick start and little idle CPU matter more here than a JVM's peak speed. */
export const JVM_FLAGS = [
  '-XX:TieredStopAtLevel=1',
  '-XX:+UseSerialGC',
  '-XX:-UsePerfData',
  '-Xms128m',
  '-Xmx1g',
  '-Djava.net.preferIPv4Stack=true',
  '-Dorg.slf4j.simpleLogger.defaultLogLevel=warn',
] as const;

export interface ToolOptions {
  /** Standard input. */
  readonly input?: string | Uint8Array | Readable;
}

/**
 * Runs a class of Kafka or its tools, such as `org.apache.kafka.tools.ConsoleProducer`, and gives its standard output.
 * With a JDK, the path of a `.java` file works too.
 */
export async function runKafkaTool(main: string, args: readonly string[], options: ToolOptions = {}): Promise<string> {
  const command = [...JVM_FLAGS, '-cp', await kafkaClassPath(), main, ...args];
  return (await execa('java', command, { input: options.input ?? '' })).stdout;
}

/**
 * Runs Python with `confluent_kafka` (librdkafka, Avro and Protobuf) importable, and gives its standard output.
 * `args` are Python's own: a script's path, or `-c` and its text, then the script's arguments.
 */
export async function runPython(args: readonly string[], options: ToolOptions = {}): Promise<string> {
  const env = { PYTHONPATH: await confluentKafkaPackages() };
  return (await execa('python3', args, { env, input: options.input ?? '' })).stdout;
}
