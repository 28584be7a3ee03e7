import type { MessagePort } from 'node:worker_threads';
import { type Logger, pino } from 'pino';
import { Connections } from '../context.ts';
import { Gateway } from '../gateway.ts';
import type { FromWorker, Orders, ToWorker } from './messages.ts';

/** A worker thread's whole life. It only consumes: the main thread logs, counts and answers for it. */
export async function serveAsWorker(port: MessagePort, { config, seat, memory, untilCaughtUp }: Orders): Promise<void> {
  const post = (message: FromWorker): void => port.postMessage(message);
  // The child loggers are the streams', whose events the main thread logs.
  const onChild = (child: Logger): void => {
    child.level = 'silent';
  };
  const log = pino(
    { level: config.log_level, base: null, timestamp: false, onChild },
    { write: (line) => post({ kind: 'log', line }) },
  );
  const connections = new Connections(config, log);
  connections.listen((stream, event) => post({ kind: 'event', stream, event }));
  const gateway = new Gateway(connections, seat, memory);
  for (const [stream, health] of gateway.health) health.listen((state) => post({ kind: 'state', stream, state }));

  const stopper = new AbortController();
  port.on('message', (order: ToWorker) => (order.kind === 'stop' ? stopper.abort() : gateway.resize(order.memory)));
  await gateway.run({ stopping: stopper.signal, untilCaughtUp });
  await connections.close();
  port.unref();
}
