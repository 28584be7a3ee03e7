import type { Logger, SaslConfig, TlsOptions } from '@viewgate/core';

export interface KafkaOptions {
  /** `host:port`, with an IPv6 address in brackets. */
  readonly brokers: readonly string[];
  readonly clientId?: string;
  readonly tls?: TlsOptions;
  readonly sasl?: SaslConfig;
  readonly log?: Logger;
  /** How long a broker may take to answer, beyond any wait that the request asks for. */
  readonly requestTimeoutMs?: number;
  /** How long a method goes on retrying after its first failure. */
  readonly retryMs?: number;
  /** The same for a producer. Longer, because only its own retries are free of duplicates. */
  readonly produceRetryMs?: number;
}

export type Settings = KafkaOptions & Required<Pick<KafkaOptions, 'requestTimeoutMs' | 'retryMs' | 'produceRetryMs'>>;

export function withDefaults(options: KafkaOptions): Settings {
  const { requestTimeoutMs = 30_000, retryMs = 5_000, produceRetryMs = 20_000 } = options;
  return { ...options, requestTimeoutMs, retryMs, produceRetryMs };
}
