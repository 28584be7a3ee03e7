import { readFileSync } from 'node:fs';
import { z } from 'zod';
import { messageOf } from '../fault.ts';
import { flag, secret, text } from './scalars.ts';

/** PEM text, or the name of a file that holds it. */
const pem = text.transform((given, context) => {
  try {
    return given.includes('-----BEGIN') ? given : readFileSync(given, 'utf8');
  } catch (error) {
    context.addIssue({ code: 'custom', message: `cannot be read: ${messageOf(error)}` });
    return z.NEVER;
  }
});

/** Gives the options of `tls.connect`. */
export const tlsSchema = z
  .strictObject({
    ca: pem.optional(),
    cert: pem.optional(),
    key: pem.optional(),
    key_password: secret.optional(),
    server_name: text.optional(),
    verify: flag.default(true),
  })
  .refine(({ cert, key }) => !cert === !key, 'needs both "cert" and "key", or neither')
  .transform(({ key_password, server_name, verify, ...pems }) => ({
    ...pems,
    passphrase: key_password,
    servername: server_name,
    rejectUnauthorized: verify,
  }));

export type TlsOptions = z.output<typeof tlsSchema>;
