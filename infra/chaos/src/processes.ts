import { EventEmitter } from 'node:events';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { insist } from './waiting.ts';

const CLI = fileURLToPath(new URL('../../../dist/viewgate.js', import.meta.url));
const SIGNS_OF_A_BUG = /internal-error|^\s+at .+:\d+:\d+\)?$/;

export interface Exit {
  readonly code: number | undefined;
  readonly stdout: string;
  readonly stderr: string;
}

/** One run of the built command. */
export class Viewgate {
  readonly exit: Promise<Exit>;
  readonly pid: number;
  /** Where a gateway serves HTTP, once it does. */
  address?: string;
  /** The last signal that it was sent. */
  signalled?: NodeJS.Signals;
  private readonly kill: (signal: NodeJS.Signals) => void;

  constructor(
    readonly name: string,
    args: readonly string[],
    { directory, problems, events, steps }: Processes,
  ) {
    const child = execa(process.execPath, [CLI, ...args], {
      cwd: directory,
      reject: false,
      all: true,
      buffer: args[0] !== 'run',
      // A frozen process would not hear any other.
      killSignal: 'SIGKILL',
      forceKillAfterDelay: false,
    });
    this.pid = child.pid ?? 0;
    this.kill = (signal) => void child.kill(signal);
    createInterface({ input: child.all }).on('line', (line) => {
      if (line.includes('"kafkajs":')) return;
      appendFileSync(join(directory, `${name}.log`), `${line}\n`);
      if (SIGNS_OF_A_BUG.test(line)) problems.add(`${name} met a bug: ${line.slice(0, 500)}`);
      const [, event] = /"event":"([\w-]+)"/.exec(line) ?? [];
      if (event) events.set(event, (events.get(event) ?? 0) + 1);
      if (event === 'listening') this.address = JSON.parse(line).address;
      if (event === 'rebuild-step' || line.includes('"block":'))
        steps.emit(args[0] === 'run' ? 'gateway' : 'command', this);
    });
    this.exit = child.then(({ exitCode, stdout = '', stderr = '' }) => ({ code: exitCode, stdout, stderr }));
  }

  signal(signal: NodeJS.Signals): void {
    this.signalled = signal;
    this.kill(signal);
  }
}

/** Every viewgate process of a campaign. Their logs go to `directory`, which holds viewgate.yaml. */
export class Processes {
  readonly gateways = new Set<Viewgate>();
  readonly commands = new Set<Viewgate>();
  /** Crashes and bugs. */
  readonly problems = new Set<string>();
  /** How often each event was logged. */
  readonly events = new Map<string, number>();
  /** Emits `gateway` or `command`, with the process, for each step that one takes with a block or a swap. */
  readonly steps = new EventEmitter();
  private started = 0;

  constructor(readonly directory: string) {}

  /** Those that are neither frozen nor on their way out. */
  get workingGateways(): Viewgate[] {
    return [...this.gateways].filter(({ signalled }) => signalled === undefined || signalled === 'SIGCONT');
  }

  addGateway(): Viewgate {
    const gateway = new Viewgate(`gateway-${++this.started}`, ['run'], this);
    this.gateways.add(gateway);
    void gateway.exit.then(({ code }) => {
      this.gateways.delete(gateway);
      const isAsTold = gateway.signalled === 'SIGKILL' || (gateway.signalled === 'SIGTERM' && code === 0);
      if (!isAsTold) this.problems.add(`${gateway.name} ended by itself, or badly, with status ${code}`);
    });
    return gateway;
  }

  async command(...args: string[]): Promise<Exit> {
    const command = new Viewgate(`${args[0]}-${++this.started}`, args, this);
    this.commands.add(command);
    return command.exit.finally(() => this.commands.delete(command));
  }

  prepare(): Promise<void> {
    return insist(async () => {
      const { code, stdout, stderr } = await this.command('prepare', '--yes');
      if (code !== 0) throw new Error(`prepare failed: ${stdout}${stderr}`);
    });
  }

  async killAll(): Promise<void> {
    const all = [...this.gateways, ...this.commands];
    for (const each of all) each.signal('SIGKILL');
    await Promise.all(all.map(({ exit }) => exit));
  }
}
