import { z } from 'zod';
import { token } from './ingest.ts';
import { flag, listOf, text, wholeNumber } from './scalars.ts';

export const httpSchema = z.strictObject({
  host: text.default('127.0.0.1'),
  port: wholeNumber(0, 65_535).default(8080),
  /** Whether to serve the console and the admin API. */
  console: flag.default(true),
  /** Any one of them opens the console, the admin API and /metrics. */
  tokens: listOf(token).optional(),
  /** Lets /metrics be read with no token, so that Prometheus need not hold one that can discard letters. */
  open_metrics: flag.default(false),
});
export type HttpConfig = z.output<typeof httpSchema>;
