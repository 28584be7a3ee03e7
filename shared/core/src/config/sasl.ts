import { z } from 'zod';
import { httpUrl, listOf, secret, text } from './scalars.ts';
import { type TlsOptions, tlsSchema } from './tls.ts';

const MECHANISMS = ['plain', 'scram-sha-256', 'scram-sha-512', 'oauthbearer', 'aws-msk-iam'] as const;

export interface TokenEndpoint {
  readonly token_url: string;
  readonly client_id: string;
  readonly client_secret: string;
  readonly scope?: readonly string[];
  readonly audience?: string;
  readonly tls?: TlsOptions;
}

export type SaslConfig =
  | {
      readonly mechanism: 'plain' | 'scram-sha-256' | 'scram-sha-512';
      readonly username: string;
      readonly password: string;
    }
  | ({ readonly mechanism: 'oauthbearer'; readonly extensions?: Readonly<Record<string, string>> } & (
      | TokenEndpoint
      | { readonly token_file: string }
    ))
  | { readonly mechanism: 'aws-msk-iam'; readonly region?: string };

const saslKeys = z.strictObject({
  // Other clients spell it SCRAM-SHA-512 or AWS_MSK_IAM.
  mechanism: z.preprocess(
    (given) => (typeof given === 'string' ? given.toLowerCase().replaceAll('_', '-') : given),
    z.enum(MECHANISMS),
  ),
  username: text.optional(),
  password: secret.optional(),
  token_file: text.optional(),
  token_url: httpUrl.optional(),
  client_id: text.optional(),
  client_secret: secret.optional(),
  scope: listOf(text).optional(),
  audience: text.optional(),
  tls: tlsSchema.optional(),
  extensions: z.record(z.string().regex(/^[A-Za-z]+$/), text).optional(),
  region: text.optional(),
});

type Given = z.output<typeof saslKeys>;

/** The keys that a way of signing in needs, and those that it also takes. */
function keysOf({ mechanism, token_file }: Given): [needs: (keyof Given)[], takes: (keyof Given)[]] {
  if (mechanism === 'aws-msk-iam') return [[], ['region']];
  if (mechanism !== 'oauthbearer') return [['username', 'password'], []];
  if (token_file) return [['token_file'], ['extensions']];
  return [
    ['token_url', 'client_id', 'client_secret'],
    ['scope', 'audience', 'tls', 'extensions'],
  ];
}

export const saslSchema = saslKeys.transform((given, context) => {
  const [needs, takes] = keysOf(given);
  const way = given.mechanism === 'oauthbearer' && given.token_file ? '"token_file"' : given.mechanism;
  const report = (key: string, message: string): void => context.addIssue({ code: 'custom', path: [key], message });
  for (const key of needs.filter((key) => !given[key])) {
    report(key, `is required for ${way}${way === 'oauthbearer' ? ', unless there is a "token_file"' : ''}`);
  }
  for (const key of Object.keys(given).filter((key) => !['mechanism', ...needs, ...takes].includes(key))) {
    report(key, `has no use with ${way}`);
  }
  return given as SaslConfig;
});
