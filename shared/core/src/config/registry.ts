import { z } from 'zod';
import { httpUrl, secret, text } from './scalars.ts';

export const schemaRegistrySchema = z.strictObject({
  url: httpUrl,
  username: text.optional(),
  password: secret.optional(),
});

export type SchemaRegistryConfig = z.output<typeof schemaRegistrySchema>;
