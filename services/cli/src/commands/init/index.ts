import { type Command, Option } from 'commander';
import { addCommand, jsonOption } from '../../define.ts';

export function addInitCommand(program: Command): void {
  addCommand(
    program,
    'init [topic=table...]',
    'write a config, or add to one, from a live cluster or from the sink that viewgate replaces',
    () => import('./main.ts'),
    [
      'init --brokers 127.0.0.1:9092 --clickhouse http://127.0.0.1:8123',
      'init api-requests=analytics.api_requests --brokers 127.0.0.1:9092 --clickhouse http://127.0.0.1:8123',
      'init --from-table analytics.requests_queue --clickhouse http://127.0.0.1:8123',
      'init --from-connect worker.properties sink.json',
    ],
  )
    .option('--brokers <list>', 'host:port, with commas')
    .option('--clickhouse <url>', 'its password may be in CLICKHOUSE_PASSWORD')
    .option('--registry <url>', "the schema registry's Confluent API")
    .option('--database <name>', 'look for tables only here')
    .addOption(
      new Option('--from-table <name>', 'convert this Kafka engine table and its views').conflicts('fromConnect'),
    )
    .option('--from-connect <files...>', "convert a Connect Sink's config, JSON or properties, after its worker's")
    .option('--partial', 'write the config even if a setting cannot be converted')
    .addOption(jsonOption());
}
