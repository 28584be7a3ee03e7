import { type ChildProcess, spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import getPort, { portNumbers } from 'get-port';
import pWaitFor from 'p-wait-for';

export interface ServerCommand {
  readonly name: string;
  readonly command: readonly string[];
  readonly env?: Record<string, string>;
  /** What the server prints once it takes requests. */
  readonly ready: string;
}

// A child's standard input ends when this process does, even by kill -9. Each script waits for that, then cleans up.
const RUN_UNTIL_ORPHANED = 'exec 3<&0; (cat <&3 >/dev/null; kill -9 0) & exec "$@" </dev/null 3<&-';
const REMOVE_WHEN_ORPHANED = 'cat >/dev/null; sleep 1; rm -rf -- "$1"';
const START_TIMEOUT_MS = 120_000;

/** A server process that can be killed and started again. */
export class Server {
  #child: ChildProcess | undefined;

  constructor(
    private readonly spec: ServerCommand,
    private readonly logFile: string,
  ) {}

  /** As kill -9. */
  async kill(): Promise<void> {
    if (this.#child && isRunning(this.#child)) await killGroup(this.#child);
  }

  /** Kills the server if it is running, and resolves once it is ready again. */
  async restart(): Promise<void> {
    await this.kill();
    const log = openSync(this.logFile, 'w');
    const child = spawn('sh', ['-c', RUN_UNTIL_ORPHANED, 'sh', ...this.spec.command], {
      detached: true,
      stdio: ['pipe', log, log],
      env: { ...process.env, ...this.spec.env },
    });
    closeSync(log);
    this.#child = child;
    const deadline = Date.now() + START_TIMEOUT_MS;
    await pWaitFor(
      async () => {
        const failed = !isRunning(child) || Date.now() > deadline;
        const output = await readFile(this.logFile, 'utf8');
        if (failed) throw new Error(`${this.spec.name} did not start:\n${output.slice(-4000)}`);
        return output.includes(this.spec.ready);
      },
      { interval: 50 },
    );
  }
}

/** A temporary directory and the servers that use it. None of it outlives this process. */
export class Sandbox {
  readonly #servers: Server[] = [];
  readonly #remover: ChildProcess;

  private constructor(readonly directory: string) {
    this.#remover = spawn('sh', ['-c', REMOVE_WHEN_ORPHANED, 'sh', directory], {
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
  }

  /** Leaves nothing behind if `start` fails. */
  static async open<T>(name: string, start: (sandbox: Sandbox) => Promise<T>): Promise<T> {
    const sandbox = new Sandbox(await mkdtemp(join(tmpdir(), `viewgate-${name}-`)));
    try {
      return await start(sandbox);
    } catch (error) {
      await sandbox.close();
      throw error;
    }
  }

  /** Not yet started. */
  server(spec: ServerCommand): Server {
    const server = new Server(spec, join(this.directory, `${spec.name}.log`));
    this.#servers.push(server);
    return server;
  }

  async close(): Promise<void> {
    await Promise.all(this.#servers.map((server) => server.kill()));
    await rm(this.directory, { recursive: true, force: true });
    if (isRunning(this.#remover)) await killGroup(this.#remover);
  }
}

/** Below the ephemeral range, so that no outgoing connection takes the port while its server is down. */
export function freePort(): Promise<number> {
  const from = randomInt(10_000, 32_000);
  return getPort({ host: '127.0.0.1', port: portNumbers(from, from + 500) });
}

function isRunning(child: ChildProcess): boolean {
  return child.exitCode === null && child.signalCode === null;
}

async function killGroup(child: ChildProcess): Promise<void> {
  if (child.pid === undefined) return;
  process.kill(-child.pid, 'SIGKILL');
  await once(child, 'exit');
}
