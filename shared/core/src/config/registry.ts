import { z } from 'zod';
import { httpUrl, secret, text } from './scalars.ts';
import { tlsSchema } from './tls.ts';

export const schemaRegistrySchema = z
  .strictObject({
    url: httpUrl,
    username: text.optional(),
    password: secret.optional(),
    /** Sent as a bearer token. */
    token: secret
      .transform((token) => token.trim().replace(/^Bearer\s+/i, ''))
      .refine((token) => /^[!-~]+$/.test(token), 'expected one word of ASCII')
      .optional(),
    tls: tlsSchema.optional(),
  })
  .superRefine(({ url, username, password, token, tls }, context) => {
    const report = (key: string, message: string): void => context.addIssue({ code: 'custom', path: [key], message });
    if (token && (username || password)) report('token', 'give either this, or "username" and "password"');
    if (tls && !/^https:/i.test(url)) report('tls', 'has no effect unless "url" starts with https://');
  });

export type SchemaRegistryConfig = z.output<typeof schemaRegistrySchema>;
