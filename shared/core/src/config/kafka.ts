import { z } from 'zod';
import { duration, listOf, text } from './scalars.ts';

const brokers = listOf(text)
  .transform((entries) => entries.flatMap((entry) => entry.split(',')).map((broker) => broker.trim()))
  .pipe(z.array(z.string().regex(/^(\[[\da-f:]+\]|[\w.-]+):\d{1,5}$/i, 'expected host:port')));

export const kafkaSchema = z.strictObject({
  brokers,
  group: text.default('viewgate'),
  session_timeout: duration(100).prefault('30s'),
  /** Makes this process a static member: it keeps its partitions through a restart within the session timeout. */
  instance_id: text.optional(),
});

export type KafkaConfig = z.output<typeof kafkaSchema>;
