import { type Config, loadConfig, type StreamConfig, suggest, UsageError } from '@viewgate/core';
import { Connections, type StreamContext } from '@viewgate/gateway';
import { destination, pino, stdTimeFunctions } from 'pino';
import type { CommonOptions } from './define.ts';

/**
 * Runs `work` on the streams that the options choose, and closes every connection afterwards. Logs go to standard error;
 * a command that reports for itself keeps them only at the level `debug`.
 */
export async function withStreams<T>(
  options: CommonOptions,
  work: (streams: readonly StreamContext[], connections: Connections) => Promise<T>,
  { isService = false } = {},
): Promise<T> {
  const config = await loadConfig(options.config);
  const chosen = chooseStreams(config, options);
  const level = isService || config.log_level === 'debug' ? config.log_level : 'silent';
  const log = pino(
    { level, timestamp: stdTimeFunctions.isoTime, formatters: { level: (label) => ({ level: label }) } },
    destination({ fd: 2, sync: true }),
  );
  const connections = new Connections(config, log);
  try {
    return await work(
      connections.streams.filter(({ stream }) => chosen.includes(stream)),
      connections,
    );
  } finally {
    await connections.close();
  }
}

/** The one that `--stream` names, or else all. */
export function chooseStreams({ streams }: Config, { config: file, stream }: CommonOptions): StreamConfig[] {
  const names = streams.map(({ name }) => name);
  if (stream !== undefined && !names.includes(stream)) {
    throw new UsageError(`${file} has no stream "${stream}"${suggest(stream, names)}`);
  }
  return streams.filter(({ name }) => (stream ?? name) === name);
}

/** Aborts on the first SIGINT or SIGTERM, and leaves a second one to end the process as usual. */
export function stopSignal(): AbortSignal {
  const stopper = new AbortController();
  const signals = ['SIGINT', 'SIGTERM'] as const;
  const stop = (): void => {
    stopper.abort();
    // npm passes on a Ctrl-C that the terminal has already delivered, which must not count as a second one.
    setTimeout(() => {
      for (const signal of signals) process.off(signal, stop);
    }, 500).unref();
  };
  for (const signal of signals) process.on(signal, stop);
  return stopper.signal;
}
