import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { SWAPPED, selectOf, type View } from './pipeline.ts';
import type { Processes } from './processes.ts';
import { insist, rest } from './waiting.ts';

const BETWEEN_REPLAYS_MS = 3_000;
const BETWEEN_SWAPS_MS = 5_000;
const BEFORE_RETRY_MS = 500;

/** The engineer on call, who replays and swaps, and runs a command again if it fails. Never `resume`, never `--force`. */
export class Operator {
  /** That have run to their end. */
  replays = 0;
  swaps = 0;
  private isSwapping = false;

  constructor(
    private readonly processes: Processes,
    private readonly level: () => number,
  ) {}

  async work(until: AbortSignal): Promise<void> {
    const repeat = async (job: () => Promise<void>, everyMs: number): Promise<void> => {
      while (!until.aborted) {
        const pauseMs = await job().then(
          () => everyMs,
          () => BEFORE_RETRY_MS,
        );
        await rest(pauseMs, until);
      }
    };
    await Promise.all([repeat(() => this.replay(), BETWEEN_REPLAYS_MS), repeat(() => this.swap(), BETWEEN_SWAPS_MS)]);
  }

  async finishSwap(): Promise<void> {
    if (!this.isSwapping) return;
    // A swap refuses to go on beside an interrupted replay, and says to finish that first.
    await insist(() => this.replay());
    await insist(() => this.swap());
  }

  /** Letters that fail again are no failure: their view is not mended yet. */
  async replay(): Promise<void> {
    const { stdout, stderr } = await this.processes.command('dlq', 'replay', '--json');
    if (!stdout.includes('"replayed"')) throw new Error(`The replay does not finish: ${stdout}${stderr}`);
    this.replays++;
  }

  /** Whether `audit` names the view as one whose target is not whole. */
  async findsGap({ target }: View): Promise<boolean> {
    const { stdout } = await this.processes.command('audit', '--json');
    const hops: { view?: string; ok: boolean }[] = JSON.parse(stdout).hops;
    return hops.some(({ view, ok }) => !ok && view?.endsWith(`.${target}_mv`));
  }

  async backfill({ target }: View): Promise<void> {
    const { code, stderr } = await this.processes.command('backfill', `${target}_mv`, '--yes');
    if (code !== 0) throw new Error(`The backfill does not finish: ${stderr}`);
  }

  private async swap(): Promise<void> {
    const file = join(this.processes.directory, 'swap.sql');
    // It mends the view for the older half of the records.
    if (!this.isSwapping) await writeFile(file, selectOf(SWAPPED, this.level() >> 1, this.swaps + 1));
    this.isSwapping = true;
    const { code, stderr } = await this.processes.command('swap', `${SWAPPED.target}_mv`, '--to', file, '--yes');
    if (code !== 0) throw new Error(`The swap does not finish: ${stderr}`);
    this.isSwapping = false;
    this.swaps++;
  }
}
