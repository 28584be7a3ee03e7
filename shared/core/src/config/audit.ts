import { z } from 'zod';
import { duration, size, wholeNumber } from './scalars.ts';

export const auditSchema = z.strictObject({
  /** How often `run` audits; 0 or `off` for never. */
  every: z.preprocess((given) => (/^(off|false|never)$/i.test(String(given)) ? 0 : given), duration()).prefault('5m'),
  window: duration(1_000, 366 * 86_400_000).prefault('24h'),
  /** How many of the newest records are read from Kafka again. */
  max_records: wholeNumber(0).default(200_000),
  /** These four bound each query. */
  max_rows: wholeNumber(1).default(100_000_000),
  max_time: duration(100).prefault('20s'),
  max_memory: size.prefault('1GB'),
  threads: wholeNumber(1, 256).default(2),
});
