import { runPython } from '@viewgate/stack';
import { stackAddresses } from '@viewgate/stack/testing';

/** Changes to Kafka that viewgate itself never makes. */
export const admin = (statements) =>
  runPython([
    '-c',
    `from confluent_kafka import TopicPartition as At, ConsumerGroupTopicPartitions as Of
from confluent_kafka.admin import AdminClient, NewPartitions
admin = AdminClient({'bootstrap.servers': '${stackAddresses().brokers}'})
for done in admin.${statements}.values(): done.result()`,
  ]);
