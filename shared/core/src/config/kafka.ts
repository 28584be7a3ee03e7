import { z } from 'zod';
import { saslSchema } from './sasl.ts';
import { duration, listOf, text } from './scalars.ts';
import { tlsSchema } from './tls.ts';

/** As cloud consoles print an address. */
const PROTOCOL = /^(SASL_)?(SSL|PLAINTEXT):\/\//i;
const MSK_HOST = /\.kafka(?:-serverless)?\.([a-z\d-]+)\.amazonaws\.com/i;

const brokers = listOf(text)
  .transform((entries) => entries.flatMap((entry) => entry.split(',')).map((broker) => broker.trim()))
  .pipe(
    z.array(
      z
        .string()
        .refine(
          (broker) => /^(\[[\da-f:]+\]|[\w.-]+):\d{1,5}$/i.test(broker.replace(PROTOCOL, '')),
          'expected host:port',
        ),
    ),
  );

export const kafkaSchema = z
  .strictObject({
    brokers,
    group: text.default('viewgate'),
    session_timeout: duration(100).prefault('30s'),
    /** Makes this process a static member: it keeps its partitions through a restart within the session timeout. */
    instance_id: text.optional(),
    tls: tlsSchema.transform((tls) => tls ?? (false as const)).optional(),
    sasl: saslSchema.optional(),
  })
  .transform(({ tls, sasl, ...given }, context) => {
    const protocol = PROTOCOL.exec(given.brokers[0] ?? '')?.[2]?.toUpperCase();
    // Credentials cross the network in the clear only where the config says so.
    const isTlsImplied = protocol ? protocol === 'SSL' : sasl !== undefined;
    if (sasl?.mechanism === 'aws-msk-iam') {
      sasl = { ...sasl, region: sasl.region ?? MSK_HOST.exec(given.brokers.join())?.[1] };
      const message = "is required, since the brokers' names do not show it";
      if (!sasl.region) context.addIssue({ code: 'custom', path: ['sasl', 'region'], message });
    }
    return {
      ...given,
      brokers: given.brokers.map((broker) => broker.replace(PROTOCOL, '')),
      ...((tls ?? isTlsImplied) && { tls: tls || { rejectUnauthorized: true } }),
      ...(sasl && { sasl }),
    };
  });

export type KafkaConfig = z.output<typeof kafkaSchema>;
