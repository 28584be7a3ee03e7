import { readFileSync } from 'node:fs';
import { createSecureContext } from 'node:tls';
import { z } from 'zod';
import { flag, secret, text } from './scalars.ts';

/** Options of `tls.connect`. */
export interface TlsOptions {
  readonly ca?: string;
  readonly cert?: string;
  readonly key?: string;
  readonly passphrase?: string;
  readonly servername?: string;
  readonly rejectUnauthorized: boolean;
}

export const isPem = (given: string): boolean => given.includes('-----BEGIN');

/** PEM text, or the name of a file that holds it. No message repeats the value, which may be a mangled key. */
function pem(label: 'CERTIFICATE' | 'PRIVATE KEY') {
  return text.transform((given, context) => {
    let message = `holds no ${label.toLowerCase()} in PEM form; a JKS or PKCS #12 store must be converted first`;
    try {
      // Environment files often spell a line break as \n.
      const content = isPem(given) ? given.replaceAll('\\n', '\n') : readFileSync(given, 'utf8');
      if (content.includes(`${label}-----`)) return content;
    } catch (error) {
      message = `is neither PEM text nor a file that can be read (${(error as NodeJS.ErrnoException).code})`;
    }
    context.addIssue({ code: 'custom', message });
    return z.NEVER;
  });
}

const tlsKeys = z.strictObject({
  ca: pem('CERTIFICATE').optional(),
  cert: pem('CERTIFICATE').optional(),
  key: pem('PRIVATE KEY').optional(),
  key_password: secret.optional(),
  server_name: text.optional(),
  verify: flag.default(true),
});

/** Gives undefined for `false`. */
export const tlsSchema = z
  .preprocess((given) => {
    const isOn = flag.safeParse(given).data;
    return isOn === undefined ? given : isOn ? {} : null;
  }, tlsKeys.nullable())
  .transform((given, context): TlsOptions | undefined => {
    if (!given) return undefined;
    const { key_password, server_name, verify, ...pems } = given;
    const options = {
      ...pems,
      passphrase: key_password,
      // A name that is present but undefined would switch off the default one.
      ...(server_name && { servername: server_name }),
      rejectUnauthorized: verify,
    };
    const message = problemOf(options);
    if (message) context.addIssue({ code: 'custom', message });
    return options;
  });

function problemOf(options: TlsOptions): string | undefined {
  if (!options.cert !== !options.key) return 'needs both "cert" and "key", or neither';
  try {
    if (options.key) createSecureContext(options);
    return undefined;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (/MISMATCH/.test(String(code))) return '"key" is not the key of "cert"';
    if (options.key?.includes('ENCRYPTED')) return '"key" is encrypted, and "key_password" does not open it';
    return `"cert" or "key" is damaged (${code})`;
  }
}
