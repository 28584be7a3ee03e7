export interface TlsTrouble {
  /** Follows the name of the server, as in "Kafka broker k:9093: ...". */
  readonly cause: string;
  readonly fix: string;
}

/** Node's and OpenSSL's error codes. `$` stands for the config key of the TLS options. */
const TROUBLES: readonly (readonly [code: RegExp, cause: string, fix: string])[] = [
  [
    /ALERT_(BAD_CERT|CERTIFICATE_|UNKNOWN_CA|UNSUPPORTED_CERT|ACCESS_DENIED)/,
    'it wants a client certificate that it trusts',
    'Set $.cert and $.key to a valid certificate from a CA that the server trusts.',
  ],
  [
    /ALERT_HANDSHAKE_FAILURE/,
    'it refused the TLS handshake',
    'If it wants a client certificate, set $.cert and $.key. Otherwise see its log.',
  ],
  [
    /CERT_ALTNAME/,
    'its certificate is for another name',
    "Use an address that the certificate names, or set $.server_name to the certificate's name.",
  ],
  [
    /^CERT_(HAS_EXPIRED|NOT_YET_VALID)/,
    'its certificate has expired or is not yet valid',
    "Renew the server's certificate, or correct this machine's clock.",
  ],
  [/CERT|^UNABLE_TO_|^INVALID_CA$/, 'its certificate is not trusted', 'Set $.ca to the CA that signed it.'],
  [
    /WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG/,
    'it does not speak TLS on this port',
    "Use the server's TLS port, or connect without TLS.",
  ],
  [/^ERR_(SSL|TLS|OSSL)_|^EPROTO:/, 'TLS failed', "Check $ against the server's listener."],
];

/** Undefined unless the error is one of TLS. `key` is where the config has the options, such as `kafka.tls`. */
export function tlsTroubleOf(error: unknown, key: string): TlsTrouble | undefined {
  const { code, message } = (error ?? {}) as NodeJS.ErrnoException;
  // A write that was waiting for the handshake fails with EPROTO, and has OpenSSL's reason only in words.
  const reason = code === 'EPROTO' ? `${code}:${message.toUpperCase().replaceAll(' ', '_')}` : String(code);
  const [, cause, fix] = TROUBLES.find(([pattern]) => pattern.test(reason)) ?? [];
  return cause && fix ? { cause: `${cause} (${code})`, fix: fix.replaceAll('$', key) } : undefined;
}
